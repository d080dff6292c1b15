"""Changes that break a file which git does not name and no plain import leads to."""

import json
import os

import pytest

from gateway.testing import open_gateway, write_files
from plugins.lsp_bridge.tests.projects import PY, PY_CHANGED, broken, nothing_new, shop
from tests.support import commit_all, program

TS, TS_CHANGED = "export function f(a: number) {}\n", "export function f(a: string) {}\n"


def tsconfig(**options):
    usual = {"strict": True, "module": "esnext", "moduleResolution": "bundler", "lib": ["es2020"], "types": []}
    return json.dumps({"compilerOptions": usual | options})


def using(module):
    return f'import {{ f }} from "{module}";\nf(1);\n'


TYPESCRIPT_CASES = {
    "a global script becomes a module": (
        {"g.d.ts": "interface User {}\n", "use.ts": "export const u: User = {};\n"},
        {"g.d.ts": "export {};\ninterface User {}\n"},
    ),
    "a global namespace changes": (
        {"g.d.ts": "declare namespace Api {\n  export type Id = 1;\n}\n", "use.ts": "export const u: Api.Id = 1;\n"},
        {"g.d.ts": "declare namespace Api {\n  export type Id = 2;\n}\n"},
    ),
    "a global is taken back": (
        {"a.ts": "export {};\ndeclare global { var DEBUG: 1 }\n", "use.ts": "export const u = DEBUG;\n"},
        {"a.ts": "export {};\n"},
    ),
    "settings that are extended": (
        {
            "tsconfig.json": '{"extends": ["./config/base"]}',
            "config/base.json": tsconfig(strict=False),
            "use.ts": "export function f(a) {}\n",
        },
        {"config/base.json": tsconfig()},
    ),
    "a comment in an import": (
        {"page.ts": TS, "use.ts": 'export const p = import(/* name: "p" */ "./page").then((m) => m.f(1));\n'},
        {"page.ts": TS_CHANGED},
    ),
    "a package's main file": (
        {"package.json": '{"types": "src/main.ts"}', "src/main.ts": TS, "test/use.ts": using("..")},
        {"src/main.ts": TS_CHANGED},
    ),
    "the index above": ({"a/index.ts": TS, "a/b/c/use.ts": using("../../")}, {"a/index.ts": TS_CHANGED}),
    "a folder with a dot": ({"a.b/index.ts": TS, "use.ts": using("./a.b")}, {"a.b/index.ts": TS_CHANGED}),
    "a lock file": (
        {"yarn.lock": "1", "node_modules/dep/index.d.ts": TS, "use.ts": using("dep")},
        {"yarn.lock": "2", "node_modules/dep/index.d.ts": TS_CHANGED, "node_modules/newer/index.d.ts": ""},
    ),
}
PYTHON_CASES = {
    "generated anew": (
        {"a.proto": "1", "a_pb2.py": PY, "use.py": "from a_pb2 import f\nf(1)\n"},
        {"a.proto": "2", "a_pb2.py": PY_CHANGED},
    ),
    "through generated code": (
        {"lib.py": PY, "a_pb2.py": "from lib import f as f\nf(1)\n", "use.py": "from a_pb2 import f\nf(1)\n"},
        {"lib.py": PY_CHANGED},
    ),
    "generated anew, with a source's name": (
        {"other/a_pb2.pyi": "", "a_pb2.py": PY, "use.py": "from a_pb2 import f\nf(1)\n"},
        {"a_pb2.py": PY_CHANGED},
    ),
    "a namesake on the search path": (
        {"lib.py": PY, "tools/lib.py": PY, "tools/use.py": "from lib import f\nf(1)\n"},
        {"lib.py": PY_CHANGED},
    ),
    "hidden from searches": (
        {".ignore": "tests/", "lib.py": PY, "tests/use.py": "from lib import f\nf(1)\n"},
        {"lib.py": PY_CHANGED},
    ),
}
C_CASES = {
    "an included file": (
        {"a.h": '#include "b.inl"\n', "b.inl": '#include "c.h"\n', "c.h": "int f(int);\n"}
        | {"use.c": '#include "a.h"\nint main(void) { return f(1); }\n'},
        {"c.h": "int f(int, int);\n"},
    ),
    "an included file with a document's name": (
        {"a.h": '#include "list.md"\n', "list.md": "int f(int);\n"}
        | {"use.c": '#include "a.h"\nint main(void) { return f(1); }\n'},
        {"list.md": "int f(int, int);\n"},
    ),
    "a header that is forced in": (
        {"compile_flags.txt": "-include\npch.h\n", "pch.h": "int f(int);\n", "use.c": "int g(void) { return f(1); }\n"},
        {"pch.h": "int f(int, int);\n"},
    ),
}
GO_CASES = {
    "an embedded file": (
        {
            "go.mod": "module a\n\ngo 1.21\n",
            "use.go": 'package a\n\nimport _ "embed"\n\n//go:embed a.txt\nvar A string\n',
        }
        | {"a.txt": ""},
        {"a.txt": None},
    )
}
CASES = {"typescript": TYPESCRIPT_CASES, "ty": PYTHON_CASES, "clangd": C_CASES, "gopls": GO_CASES}


@pytest.mark.parametrize(("server", "case"), [(server, case) for server, cases in CASES.items() for case in cases])
async def test_the_file_that_breaks_is_checked(tmp_path, server, case):
    files, change = CASES[server][case]
    usual = {".gitignore": "node_modules\n*_pb2.py\n"} | (
        {"tsconfig.json": tsconfig()} if server == "typescript" else {}
    )
    (user,) = [name for name in files if "use." in name]
    async with shop(tmp_path, server, usual | files) as agent:
        assert await agent.call("get_diagnostics") == nothing_new(0)
        assert not broken(await agent.call("get_diagnostics", file_path=user))
        for name, text in change.items():
            (tmp_path / name).unlink() if text is None else write_files(tmp_path, {name: text})
        assert broken(await agent.call("get_diagnostics")) == {user}


async def test_a_builds_output_and_older_generated_code_widen_nothing(tmp_path):
    files = {".gitignore": "build/\nversion.py", "lib.py": PY, "use.py": "import lib, version\n", "version.py": ""}
    async with shop(tmp_path, files=files) as agent:
        os.utime(tmp_path / "version.py", (1e9, 1e9))
        write_files(tmp_path, {"junk.txt": "", "apart.py": ""})
        os.utime(tmp_path / "junk.txt", (1, 1))
        write_files(tmp_path, {"build/lib.py": PY})
        assert await agent.call("get_diagnostics") == nothing_new(1)


async def test_code_beside_the_root_in_its_repository(tmp_path):
    program("ty")
    files = {"app/ty.toml": 'environment.extra-paths = ["../shared"]', "app/use.py": "from lib import f\nf(1)\n"}
    write_files(tmp_path, files | {"shared/lib.py": PY, "README.md": "", "shared/unused.py": "", "app/apart.py": ""})
    commit_all(tmp_path)
    async with open_gateway(tmp_path / "app", "lsp_bridge", servers=["ty"]) as agent:
        write_files(tmp_path, {"README.md": "new", "shared/unused.py": "a = 1\n", "app/apart.py": "a = 1\n"})
        assert await agent.call("get_diagnostics") == nothing_new(1)
        write_files(tmp_path, {"shared/lib.py": PY_CHANGED})
        assert broken(await agent.call("get_diagnostics")) == {"use.py"}


async def test_a_bundle_that_is_built_anew_widens_nothing(tmp_path):
    files = {".gitignore": "dist", "tsconfig.json": tsconfig(), "src/index.ts": TS, "src/map.ts": TS}
    files |= {"src/one.ts": using("./index"), "src/two.ts": using("./map")}
    async with shop(tmp_path, "typescript", files) as agent:
        write_files(tmp_path, {"src/apart.ts": TS})
        write_files(
            tmp_path / "dist", dict.fromkeys(["index.js", "map.js"], using("./chunk")) | {"chunk.js": "export {}"}
        )
        assert await agent.call("get_diagnostics") == nothing_new(1)


async def test_a_module_beside_its_importer_hides_its_namesakes(tmp_path):
    files = {
        f"{folder}/{name}": text for folder in "ab" for name, text in {"lib.py": PY, "use.py": "import lib\n"}.items()
    }
    async with shop(tmp_path, files=files) as agent:
        write_files(tmp_path, {"a/lib.py": PY_CHANGED})
        assert await agent.call("get_diagnostics") == nothing_new(2)


async def test_generated_code_that_the_compiler_checks_is_checked(tmp_path):
    files = {".gitignore": "made*.ts", "tsconfig.json": tsconfig(), "lib.ts": TS, "use.ts": 'import "./made";\n'}
    async with shop(
        tmp_path, "typescript", files | {"made.ts": using("./lib"), "made_too.ts": using("./lib")}
    ) as agent:
        write_files(tmp_path, {"lib.ts": TS_CHANGED})
        assert broken(await agent.call("get_diagnostics")) == {"made.ts"}


@pytest.mark.parametrize(("server", "expected"), [("pyright", {"made.py", "made_too.py"}), ("ty", set())])
async def test_ignored_python_is_checked_where_the_servers_own_command_checks_it(tmp_path, server, expected):
    user = "from lib import f\nf(1)\n"
    files = {".gitignore": "made*.py", "lib.py": PY, "use.py": "import made\n", "made_in_vain.py": user}
    async with shop(tmp_path, server, files | {"made.py": f"import made_too\n{user}", "made_too.py": user}) as agent:
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        assert broken(await agent.call("get_diagnostics")) == expected


async def test_go_files_that_the_build_leaves_out_are_named_and_not_waited_for(tmp_path):
    files = {
        "go.mod": "module a\n\ngo 1.21\n",
        "a.go": "package a\n\nvar A = 1\n",
        "use.go": "package a\n\nvar _ = A\n",
    }
    files |= {"b_plan9.go": "package a\n", "c.go": "//go:build rare\n\npackage a\n"}
    async with shop(tmp_path, "gopls", files) as agent:
        write_files(tmp_path, {"a.go": "package a\n"})
        answer = await agent.call("get_diagnostics")
    assert broken(answer) == {"use.go"}
    assert answer.endswith("in 2 files checked; 2 skipped by the server (b_plan9.go, c.go)")


async def test_a_go_module_beside_the_root_is_followed_through_its_own_packages(tmp_path):
    program("gopls")
    files = {"lib/go.mod": "module x.invalid/lib\n\ngo 1.21\n", "lib/deep/a.go": "package deep\n\nvar A = 1\n"}
    files["lib/lib.go"] = 'package lib\n\nimport "x.invalid/lib/deep"\n\nvar A = deep.A\n'
    files["app/go.mod"] = "module app\n\ngo 1.21\n\nrequire x.invalid/lib v0.0.0\n\nreplace x.invalid/lib => ../lib\n"
    write_files(tmp_path, files | {"app/use.go": 'package app\n\nimport "x.invalid/lib"\n\nvar _ int = lib.A\n'})
    commit_all(tmp_path)
    write_files(tmp_path, {"lib/deep/a.go": 'package deep\n\nvar A = ""\n'})
    async with open_gateway(tmp_path / "app", "lsp_bridge", servers=["gopls"]) as agent:
        assert broken(await agent.call("get_diagnostics")) == {"use.go"}
