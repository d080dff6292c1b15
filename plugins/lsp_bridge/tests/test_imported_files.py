"""An answer follows every write to a file that the project imports, wherever that lies."""

import json
import shutil
import sys
import time

import pytest
import trio

from gateway.lsp.freshness.imported import _CLOCK_SLACK_NS
from gateway.runtime.walk import MAX_DEPTH, MAX_IGNORED_ENTRIES
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import (
    CLEAN,
    GO_MODULE,
    PY,
    PY_CHANGED,
    PYTHON,
    broken,
    change,
    new,
    nothing_new,
    settings,
    shop,
)

TS, TS_CHANGED = "export declare function f(a: number): void;\n", "export declare function f(a: string): void;\n"
PACKAGES = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
LARGE = {f"gen/filler{number}.txt": "" for number in range(MAX_IGNORED_ENTRIES + 1)}
DEEP = "d/" * (MAX_DEPTH + 1)


def using(module):
    return {"use.py": f"from {module} import f\nf(1)\n"}


def importing(module, **options):
    return {"tsconfig.json": settings(**options), "use.ts": f'import {{ f }} from "{module}";\nf(1);\n'}


def python(module, path, more={}):  # noqa: B006
    return using(module) | more, path, PY, PY_CHANGED


LIBRARY = python("dep", f"{PACKAGES}/inner/core.py", {f"{PACKAGES}/dep/__init__.py": "from inner.core import f as f\n"})
CASES = {
    "ty, a large ignored folder": python("gen.made", "gen/made.py", LARGE),
    "pyright, a large ignored folder": python("gen.made", "gen/made.py", LARGE),
    "ty, a search path in one": python("made", "gen/made.py", LARGE | {"ty.toml": 'environment.extra-paths = ["gen"]'}),
    "ty, a very deep folder": python(DEEP.replace("/", ".") + "made", f"{DEEP}made.py"),
    "ty, a library's library": LIBRARY,
    "pyright, a library's library": LIBRARY,
    "typescript, a generated client": (
        importing("@orm/client")
        | {"node_modules/@orm/client/package.json": json.dumps({"exports": {".": {"types": "./types/main.d.ts"}}})}
        | {"node_modules/@orm/client/types/main.d.ts": 'export * from ".orm/client/index";\n'},
        *("node_modules/.orm/client/index.d.ts", TS, TS_CHANGED),
    ),
    "typescript, an alias": (importing("@/made", paths={"@/*": ["./gen/*"]}) | LARGE, "gen/made.d.ts", TS, TS_CHANGED),
    "clangd, a build folder": (
        {"compile_flags.txt": "-Igen\n", "use.c": "#include <made.h>\nint g(void) { return f(1); }\n"} | LARGE,
        *("gen/made.h", "int f(int);\n", "int f(int, int);\n"),
    ),
    "gopls, a generated package": (
        GO_MODULE | LARGE | {"use.go": 'package shop\n\nimport "example.invalid/shop/gen"\n\nvar _ int = gen.F\n'},
        *("gen/made.go", "package gen\n\nvar F = 1\n", 'package gen\n\nvar F = ""\n'),
    ),
}


def aged_shop(*arguments, **config):
    """An imported file that is written just before the gateway starts counts as changed, since clocks are coarse."""
    gateway = shop(*arguments, **config)
    time.sleep(2 * _CLOCK_SLACK_NS / 1e9)
    return gateway


async def environment(root):
    await trio.run_process([sys.executable, "-m", "venv", "--without-pip", root / ".venv"])


@pytest.mark.parametrize(
    ("case", "watcher"), [*((case, "auto") for case in CASES), ("ty, a library's library", "watchfiles")]
)
async def test_an_imported_file_is_edited(tmp_path, case, watcher):
    files, path, right, wrong = CASES[case]
    (user,) = [name for name in files if name.startswith("use.")]
    if "library" in case:
        await environment(tmp_path)
    files = files | {path: right, ".gitignore": ".venv\ngen\nnode_modules\n"}
    async with aged_shop(tmp_path, case.partition(",")[0], files, watcher=watcher) as agent:
        assert await agent.call("get_diagnostics", file_path=user) == CLEAN
        assert await agent.call("get_diagnostics") == nothing_new(0)
        for text, expected in [(wrong, {user}), (right, set())]:
            write_files(tmp_path, {path: text})
            assert broken(await agent.call("get_diagnostics", file_path=user)) == expected
            assert broken(await agent.call("get_diagnostics")) == expected


@PYTHON
async def test_a_library_is_upgraded_removed_and_installed_again(tmp_path, server):
    def install(text):
        shutil.rmtree(tmp_path / PACKAGES / "dep", ignore_errors=True)
        write_files(tmp_path / PACKAGES, {"dep/__init__.py": text} if text else {})

    await environment(tmp_path)
    install(PY)
    async with aged_shop(tmp_path, server, using("dep") | {".gitignore": ".venv"}) as agent:
        assert await agent.call("get_diagnostics") == nothing_new(0)
        for text, expected in [
            ("g = 1\n", {"use.py:1"}),
            (None, {"use.py:1"}),
            (PY, set()),
            (PY_CHANGED, {"use.py:2"}),
        ]:
            install(text)
            assert new(await agent.call("get_diagnostics")) == expected


async def test_an_import_that_is_added_later_is_followed_and_what_nothing_imports_costs_nothing(tmp_path):
    await environment(tmp_path)
    write_files(tmp_path / PACKAGES, {"dep.py": PY, "other.py": PY})
    async with shop(tmp_path, files={"use.py": "", ".gitignore": ".venv"}) as agent:
        assert await agent.call("get_diagnostics", file_path="use.py") == CLEAN
        write_files(tmp_path, using("dep"))
        assert await agent.call("get_diagnostics") == nothing_new(1)
        (before,) = agent._gateway.pool.status()
        write_files(tmp_path / PACKAGES, {"other.py": PY_CHANGED})
        assert await agent.call("get_diagnostics") == nothing_new(1)
        assert agent._gateway.pool.status()[0].pid == before.pid
        write_files(tmp_path / PACKAGES, {"dep.py": PY_CHANGED})
        assert new(await agent.call("get_diagnostics")) == {"use.py:2"}


async def test_an_ignored_folder_grows_large_while_it_is_imported(tmp_path):
    async with shop(tmp_path, files=using("gen.made") | {"gen/made.py": PY, ".gitignore": "gen"}) as agent:
        assert await agent.call("get_diagnostics", file_path="use.py") == CLEAN
        write_files(tmp_path, LARGE)
        assert await agent.call("get_diagnostics", file_path="use.py") == CLEAN
        change(tmp_path, {"gen/made.py": PY_CHANGED})
        assert broken(await agent.call("get_diagnostics", file_path="use.py")) == {"use.py"}
