"""Every way to install, into new environments outside the checkout. Only wheels from `make tools` are used."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import gateway
from gateway.testing import write_files
from tests.support import REPOSITORY, commit_all, installed, program

PLUGINS = sorted(path.parent.name for path in REPOSITORY.glob("plugins/*/pyproject.toml"))
REFERENCES = """\
shop/cart.py:10:5: def total(items: list[Item]) -> int:
shop/view.py:1:29: from shop.cart import Item, total
shop/view.py:6:15: return f"{total(items)} cents"
shop/view.py:10:12: return total("one gift card")  # Wrong on purpose.
4 references in 2 files
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, verb, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": installed("wheels").as_uri()}
    run(sys.executable, "-m", "pip", "--python", python, "--no-cache-dir", verb, *arguments, env=env)


class Environment:
    """A virtual environment, and a copy of the example project to use it on."""

    def __init__(self, folder, *packages):
        run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        self.folder, self.python = folder, folder / "venv/bin/python"
        self.shop = Path(shutil.copytree(REPOSITORY / "examples/shop", folder / "shop"))
        (folder / "path").mkdir()
        (folder / "path/python3").symlink_to(os.path.realpath(sys.executable))
        self.install(*packages)

    def install(self, *packages):
        pip(self.python, "install", "--no-compile", *packages)

    def uninstall(self, *plugins):
        pip(self.python, "uninstall", "--yes", *(f"lsp-mcp-gateway-{name}" for name in plugins))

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
    copy = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=REPOSITORY).split("\0"):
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
    environment = Environment(tmp_path, f"git+{source.as_uri()}", "pytest")
    environment.finds_references()

    assert "gateway call my_notes_word_count" in environment.gateway("plugins", "new", "my-notes")
    assert "1 passed" in run(environment.python, "-m", "pytest", "my-notes", cwd=environment.shop)
    environment.install(environment.shop / "my-notes", source / "examples/quiet")
    shutil.rmtree(environment.shop / "my-notes")
    (environment.shop / "notes.txt").write_text("a b\n")
    assert environment.gateway("call", "my_notes_word_count", "file_path=notes.txt") == "2\n"
    assert environment.plugins()["quiet"]["state"] == "on"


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
