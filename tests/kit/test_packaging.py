"""Every way to install, into new environments outside the checkout. Only wheels from `make tools` are used."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import gateway
from gateway.testing import write_files
from tests.kit.pages import blocks, shell
from tests.support import REPOSITORY, commit_all, installed, lacking, program

PLUGINS = sorted(path.parent.name for path in REPOSITORY.glob("plugins/*/pyproject.toml"))
REFERENCES = """\
shop/cart.py:10:5: def total(items: list[Item]) -> int:
shop/view.py:1:29: from shop.cart import Item, total
shop/view.py:6:15: return f"{total(items)} cents"
shop/view.py:10:12: return total("one gift card")  # Wrong on purpose.
4 references in 2 files; 1 in comments or text
"""


@pytest.fixture(autouse=True)
def usual_watcher(isolated):
    """A plain install has only its platform's."""
    Path(os.environ["GATEWAY_HOME"], "gateway.toml").unlink(missing_ok=True)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def offline():
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    return env | {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": installed("wheels").as_uri()}


def inline_command(page):
    (command,) = re.findall(r"`(pip install [^`]+)`", (REPOSITORY / page).read_text())
    return command


class Environment:
    """A virtual environment, and a copy of the example project to use it on."""

    def __init__(self, folder, *packages):
        run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        self.folder, self.python = folder, folder / "venv/bin/python"
        self.pip = [sys.executable, "-m", "pip", "--python", str(self.python), "--no-cache-dir"]
        self.shop = Path(shutil.copytree(REPOSITORY / "examples/shop", folder / "shop"))
        (folder / "path").mkdir()
        (folder / "path/python3").symlink_to(os.path.realpath(sys.executable))
        if packages:
            self.install(*packages)

    def install(self, *packages):
        run(*self.pip, "install", "--no-compile", *packages, env=offline())

    def uninstall(self, *plugins):
        run(*self.pip, "uninstall", "--yes", *(f"lsp-mcp-gateway-{name}" for name in plugins), env=offline())

    def shell(self, script, cwd):
        """As if it were activated, and had a pip of its own."""
        env = offline() | {"PATH": f"{self.python.parent}:{os.defpath}"}
        return shell(f'pip() {{ {shlex.join(self.pip)} "$@"; }}\n{script}', cwd, env=env)

    def gateway(self, *arguments, path=None):
        """With nothing but Python on PATH."""
        env = {"PATH": path or str(self.folder / "path"), "GATEWAY_HOME": os.environ["GATEWAY_HOME"]}
        return run(self.python.with_name("gateway"), *arguments, cwd=self.shop, env=env)

    def plugins(self):
        return {row["name"]: row for row in json.loads(self.gateway("plugins", "--json"))}

    def finds_references(self):
        assert self.gateway("call", "find_references", "symbol=total") == REFERENCES

    def source_of(self, module):
        return run(self.python, "-c", f"import gateway, {module}; print({module}.__file__)", cwd=self.folder)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The checkout as it is now, committed to a repository of its own."""
    installed("wheels")
    if not (REPOSITORY / ".git").exists():
        lacking("the packaging tests ask git for the source files, and this is no clone")
    copy = tmp_path_factory.mktemp("source")
    for name in run(program("git"), "ls-files", "-zco", "--exclude-standard", cwd=REPOSITORY).split("\0"):
        if (REPOSITORY / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    commit_all(copy)
    return copy


@pytest.fixture(scope="module")
def wheels(source, tmp_path_factory):
    """Each is built from its source distribution, as a release would be."""
    builder = Environment(folder := tmp_path_factory.mktemp("wheels"), "hatchling")
    folders = {"all": source, "core": source / "gateway"} | {name: source / "plugins" / name for name in PLUGINS}
    for name, project in folders.items():
        run(builder.python, "-I", "-m", "hatchling", "build", "-t", "sdist", "-d", folder / name, cwd=project)
        run("tar", "-xzf", *(folder / name).glob("*.tar.gz"), "--strip-components=1", cwd=folder / name)
        run(builder.python, "-I", "-m", "hatchling", "build", "-t", "wheel", cwd=folder / name)
    return {name: next((folder / name).glob("dist/*.whl")) for name in folders}


def test_the_wheel_and_a_plugin_that_wins_over_its_bundled_copy(tmp_path, wheels):
    environment = Environment(tmp_path, wheels["all"])
    environment.finds_references()
    assert list(environment.plugins()) == PLUGINS
    assert "/_bundled/" in environment.source_of("gateway_lsp_bridge")

    environment.install(wheels["lsp_bridge"])
    assert "/_bundled/" not in environment.source_of("gateway_lsp_bridge")
    assert environment.plugins()["lsp_bridge"] == {
        "name": "lsp_bridge",
        "state": "on",
        "from": f"lsp_mcp_gateway_lsp_bridge-{gateway.__version__}",
        "reason": "",
    }
    environment.finds_references()
    environment.uninstall("lsp_bridge")
    environment.finds_references()


def test_a_git_url_and_then_a_generated_plugin(tmp_path, source):
    environment = Environment(tmp_path, f"git+{source.as_uri()}")
    environment.finds_references()

    *printed, count = environment.shell(blocks("docs/plugins.md", "sh")[0], environment.shop).splitlines()
    assert any("1 passed" in line for line in printed)
    assert int(count) == len((environment.shop / "notes/README.md").read_text().split())

    longest = "my-" + "n" * 26
    environment.gateway("plugins", "new", longest)
    environment.install(environment.shop / longest)
    shutil.rmtree(environment.shop / longest)
    (environment.shop / "a.txt").write_text("a b\n")
    assert environment.gateway("call", f"{longest.replace('-', '_')}_word_count", "file_path=a.txt") == "2\n"


def test_some_parts_from_the_checkout_with_their_licence(tmp_path, source):
    environment = Environment(tmp_path)
    for page in ("docs/plugins.md", "examples/quiet/README.md"):
        environment.shell(inline_command(page), source)
    assert {name: row["state"] for name, row in environment.plugins().items()} == {"lsp_bridge": "on", "quiet": "on"}
    licences = [path.read_bytes() for path in tmp_path.glob("venv/lib/*/*/lsp_mcp_gateway*/licenses/LICENSE")]
    assert licences == [(REPOSITORY / "LICENSE").read_bytes()] * 2


def use_conformance(environment):
    assert json.loads(environment.gateway("conformance", "rules", "--json"))[0]["id"]


def use_haskell(environment):
    (environment.shop / "A.hs").write_text("module A where\nx = True\n")
    arguments = ["haskell_type_of", "file_path=A.hs", "expression=x", "--plugins", "haskell"]
    assert (
        environment.gateway("call", *arguments, path=f"{os.path.dirname(program('ghc'))}:{os.defpath}") == "x :: Bool\n"
    )


def use_nudo(environment):
    (environment.shop / "a.js").write_text("function f() {}\n")
    (config := environment.folder / "nudo.toml").write_text(
        f"servers.nudo.command = {json.dumps([sys.executable, str(Path(__file__).with_name('tiny_nudo.py'))])}"
    )
    arguments = ["nudo_trace", "file_path=a.js", "function_name=f", "--plugins", "nudo", "--config", config]
    assert environment.gateway("call", *arguments) == "nudo.trace of f\n"


def use_reloader(environment):
    write_files(environment.shop, {"tools/sums.py": "def add(a: int, b: int) -> int: return a + b\n"})
    assert environment.gateway("call", "add", "a=2", "b=3", "--plugins", "reloader") == "5\n"


USES = {
    "conformance": use_conformance,
    "haskell": use_haskell,
    "lsp_bridge": Environment.finds_references,
    "nudo": use_nudo,
    "reloader": use_reloader,
}


@pytest.fixture(scope="module")
def core(wheels, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("core"), wheels["core"])


@pytest.fixture
def environment(core):
    """The core alone, before the test and after it."""
    yield core
    core.uninstall(*PLUGINS)


def test_the_core_runs_alone(core):
    assert core.gateway("plugins") == "no plugin is installed\n"


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugin_alone_on_the_core(environment, wheels, name):
    environment.install(wheels[name])
    assert list(environment.plugins()) == [name]
    USES[name](environment)


def test_uninstalling_one_plugin_harms_no_other(environment, wheels):
    environment.install(*(wheels[name] for name in PLUGINS))
    for index, name in enumerate(PLUGINS[:-1], 1):
        environment.uninstall(name)
        rest = PLUGINS[index:]
        rows = json.loads(environment.gateway("plugins", "--json", "--plugins", ",".join(rest)))
        assert {row["name"]: row["state"] for row in rows} == dict.fromkeys(rest, "on")
        USES[rest[0]](environment)


def test_no_two_parts_own_one_file_and_together_they_are_the_whole(wheels):
    def files(name):
        return [each for each in zipfile.ZipFile(wheels[name]).namelist() if ".dist-info/" not in each]

    parts = [*files("core"), *(f"gateway/_bundled/{each}" for name in PLUGINS for each in files(name))]
    assert sorted(parts) == sorted(files("all"))


def test_every_wheel_has_the_licence(wheels):
    for wheel in map(zipfile.ZipFile, wheels.values()):
        licences = [wheel.read(name) for name in wheel.namelist() if name.endswith(".dist-info/licenses/LICENSE")]
        assert licences == [(REPOSITORY / "LICENSE").read_bytes()], wheel.filename


def test_the_root_declares_what_the_core_and_the_plugins_do():
    def project(folder):
        return tomllib.loads((REPOSITORY / folder / "pyproject.toml").read_text())["project"]

    root, core, plugins = project("."), project("gateway"), [project(f"plugins/{name}") for name in PLUGINS]
    entry_points = {}
    for plugin in plugins:
        for group, entries in plugin["entry-points"].items():
            entry_points[group] = entry_points.get(group, {}) | entries
    assert root["entry-points"] == entry_points and "entry-points" not in core
    assert (root["name"], root["scripts"]) == (core["name"], core["scripts"])
    assert set(root["dependencies"]) == {each for part in (core, *plugins) for each in part.get("dependencies", ())}
    assert {part["version"] for part in (root, *plugins)} == {gateway.__version__}
    assert core["version"] == f"{gateway.__version__}+core"
    assert len({part["requires-python"] for part in (root, core, *plugins)}) == 1
