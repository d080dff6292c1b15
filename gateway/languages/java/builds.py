"""Whether a project's Maven or Gradle build can be read without the network."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final
from xml.etree import ElementTree

from gateway.protocol.jsonrpc import Json

MAVEN: Final = "pom.xml"
GRADLE: Final = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")

_DISTRIBUTION: Final = re.compile(r"(?m)^\s*distributionUrl\s*=.*/([^/]+)\.zip")
# Without one of these Maven cannot make sense of the build at all. Any other absent artifact only fails an import.
_ESSENTIAL: Final = (
    "{*}parent",
    "{*}build/{*}extensions/{*}extension",
    "{*}build/{*}plugins/{*}plugin[{*}extensions='true']",
    "{*}dependencyManagement/{*}dependencies/{*}dependency[{*}scope='import']",
)


def present(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if os.path.exists(folder / name)]


def unfetched(project: Path, env: Mapping[str, str]) -> list[Path]:
    """The folders of Maven's local repository that the project's build needs, and that are not there."""
    own = Path(env.get("HOME") or Path.home(), ".m2")
    repository, folders = own / "repository", []
    with contextlib.suppress(OSError, ElementTree.ParseError):
        named = ElementTree.parse(own / "settings.xml").findtext("{*}localRepository", "").strip()
        repository = Path(named.replace("${user.home}", str(own.parent))) if named else repository
    with contextlib.suppress(OSError, ElementTree.ParseError):
        build = ElementTree.parse(project / MAVEN)
        for artifact in (each for pattern in _ESSENTIAL for each in build.iterfind(pattern)):
            group, name, version = (
                artifact.findtext(f"{{*}}{it}", "").strip() for it in ("groupId", "artifactId", "version")
            )
            is_beside = artifact.tag.endswith("parent") and present(project.parent, [MAVEN])
            if group and not is_beside and "$" not in group + name:
                folders.append(repository.joinpath(*group.split("."), name, "" if "$" in version else version))
    return [folder for folder in folders if not any(folder.glob("**/*.pom"))]


def gradle(project: Path, env: Mapping[str, str]) -> Json | None:
    """jdtls's settings for a Gradle that is on the disk; None if there is none, since jdtls would then download one."""
    if not present(project, GRADLE):
        return None
    offline = {"enabled": True, "offline": {"enabled": True}}
    with contextlib.suppress(OSError):
        wanted = _DISTRIBUTION.search((project / "gradle/wrapper/gradle-wrapper.properties").read_text("latin-1"))
        own = Path(env.get("GRADLE_USER_HOME") or "~/.gradle").expanduser()
        if wanted:  # Another version than the wrapper's often cannot read the build.
            return offline if any((own / "wrapper/dists" / wanted[1]).glob("*/*.ok")) else None
    if program := shutil.which("gradle", path=env.get("PATH")):
        return offline | {"wrapper": {"enabled": False}, "home": str(Path(program).resolve().parent.parent)}
    return None


def names_libraries(project: Path) -> bool:
    builds = (path for name in (MAVEN, "build.gradle*") for path in (*project.glob(name), *project.glob(f"*/{name}")))
    return any(b"dependencies" in path.read_bytes() for path in builds if path.is_file())
