"""A rename, move or delete is tried first. Refused, it leaves every byte as it was."""

import contextlib
import functools
import re
import subprocess

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import ScriptedServer, write_files
from plugins.lsp_bridge.tests.projects import GO_MODULE, PRESERVE, PYTHON, project, same, sources
from plugins.lsp_bridge.tests.test_faults import scripted
from tests.support import commit_all, git, program


@contextlib.contextmanager
def refused(root, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in root.rglob("*") if ".git" not in path.parts}

    before = contents()
    with pytest.raises(GatewayError, match=f"(?s)nothing was written.*{message}"):
        yield
    assert contents() == before


@PYTHON
async def test_a_rename_changes_the_sure_uses_that_the_servers_edit_lacks(root, server):
    files = {
        "pyproject.toml": '[tool.pyright]\ninclude = ["shop"]\n[tool.ty.src]\ninclude = ["shop"]\n',
        "shop/__init__.py": 'from .till import *\n__all__ = ["ring"]\n',
        "shop/till.py": '__all__ = ["ring"]\ndef ring(): ...\n',
        "tests/test_a.py": "import shop\r\nprint('😀', shop.ring())",
        "tool": "#!/usr/bin/python3\nfrom shop import ring\n",
    }
    async with project(root, files, server) as agent:
        await agent.call("rename_symbol", symbol="ring", new_name="chime")
    same(root, {name: text.replace("ring", "chime") for name, text in files.items()})


@PYTHON
@pytest.mark.parametrize(
    ("code", "symbol", "message"),
    [
        ("def old(): ...\ndef run():\n    new = 1\n    return old(), new\n", "old", "new means something else|add 1"),
        ("class A:\n    def new(self): ...\nclass B(A):\n    def old(self): ...\n", "old", "same hierarchy"),
        ("import json\nclass A(json.JSONEncoder):\n    def default(self, o): ...\n", "default", "library"),
        ("class A:\n    def __len__(self): return 0\n", "__len__", "without naming it"),
        ("def test_old(): ...\n", "test_old", "test runner"),
    ],
)
async def test_a_rename_that_compiles_but_changes_the_meaning_is_refused(root, server, code, symbol, message):
    async with project(root, {"a.py": code}, server) as agent:
        with refused(root, f"({message})"):
            await agent.call("rename_symbol", symbol=symbol, new_name="new")


async def test_a_file_is_spared_its_check_only_where_a_fresh_name_means_the_same(tmp_path):
    files = {"src/a.tsx": "export function Ring() { return null; }\n"}
    files["src/b.tsx"] = 'import { Ring } from "./a";\nexport const b = <Ring />;\n'
    files["src/jsx.d.ts"] = "declare namespace JSX { interface IntrinsicElements {} }\n"
    files["tsconfig.json"] = '{"compilerOptions": {"jsx": "preserve", "types": []}}'
    async with project(tmp_path, files, "typescript") as agent:
        rename = functools.partial(agent.call, "rename_symbol", file_path="src/a.tsx", line=1, column=17)
        with refused(tmp_path, r"would add 1 error:\nsrc/b\.tsx:2"):
            await rename(new_name="chime")
        assert "in 1 file checked; in 1 more only the name changed\n" in await rename(new_name="Chime")


async def test_a_name_that_a_librarys_wildcard_takes_over_is_checked(root):
    files = {"a.py": "def ring(): ...\n", "b.py": "from a import ring\nfrom math import *\nring()\n"}
    async with project(root, files) as agent:
        with refused(root, r"would add \d errors?:\nb\.py"):
            await agent.call("rename_symbol", symbol="ring", new_name="floor")


async def test_a_go_interface_that_a_librarys_type_fits_keeps_its_names(tmp_path):
    code = 'package a\n\nimport "flag"\n\ntype toggle interface{ IsBoolFlag() bool }\n\ntype own int\n\n'
    code += 'func (own) IsBoolFlag() bool { return true }\n\nvar On = flag.Lookup("b").Value.(toggle).IsBoolFlag()\n'
    async with project(tmp_path, {"a.go": code} | GO_MODULE, "gopls") as agent:
        for symbol in ("toggle.IsBoolFlag", "own.IsBoolFlag"):
            with refused(tmp_path, "library"):
                await agent.call("rename_symbol", symbol=symbol, new_name="IsToggle")


async def test_a_move_leaves_a_string_that_only_begins_with_the_modules_name(tmp_path):
    code = 'export const key = Symbol.for("shop-state");\n'
    async with project(tmp_path, {"src/shop.ts": code} | PRESERVE, "typescript") as agent:
        await agent.call("rename_file", file_path="src/shop.ts", new_path="src/index.ts", include_possible=True)
    assert sources(tmp_path) == {"src/index.ts": code}


async def test_an_alias_that_begins_with_the_old_name_stays(tmp_path):
    files = {"src/a.ts": "export function ring() {}\nexport { ring as ringBell };\n"}
    files["src/b.ts"] = 'import { ring as ringOf, ringBell } from "./a";\nexport const b = { ringOf, ringBell };\n'
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        await agent.call("rename_symbol", file_path="src/a.ts", line=1, symbol="ring", new_name="chime")
    assert sources(tmp_path) == {name: re.sub(r"\bring\b", "chime", text) for name, text in files.items()}


@PYTHON
async def test_a_new_name_must_not_hide_another_in_a_file_without_an_edit(root, server):
    files = {"m.py": "def biggest(*any): ...\n", "a.py": "from m import *\nmax([1])\n"}
    async with project(root, files | {"b.py": "import csv\n\ncsv.reader([])\n"}, server) as agent:
        with refused(root, r"max means something else already, in a\.py:2"):
            await agent.call("rename_symbol", symbol="biggest", new_name="max")
        with refused(root, r"hide the `csv` that is imported here:\nb\.py:1:1"):
            await agent.call("rename_file", file_path="m.py", new_path="csv.py")


async def test_a_module_that_settings_and_scripts_name_is_moved_with_them(root):
    named = {"setup.cfg": "run = pkg.job:main\n", "Dockerfile": 'CMD ["pkg.job:main"]\nCOPY ./pkg/job.py /\n'}
    named |= {"run.sh": "python -m pkg.job\n", "log.yaml": "class: pkg.job.Handler\n", "README.md": "See pkg.job.\n"}
    named["test_a.py"] = 'SHOWN = "an <pkg.job.Handler object>"\nPATTERN = r"<pkg\\.job\\.Handler "\n'
    async with project(root, named | {"pkg/job.py": "def main(): ...\n", "ci.yaml": "job: other.job\n"}) as agent:
        with refused(root, "the move has 7 possible uses"):
            await agent.call("rename_file", file_path="pkg/job.py", new_path="pkg/task.py")
        await agent.call("rename_file", file_path="pkg/job.py", new_path="pkg/task.py", include_possible=True)
    same(root, {name: text.replace("job", "task") for name, text in named.items()} | {"ci.yaml": "job: other.job\n"})


@pytest.mark.parametrize("is_touched", [False, True])
async def test_a_move_whose_check_does_not_end_is_taken_back_unless_its_place_is_taken(tmp_path, is_touched):
    server, checking = ScriptedServer({"diagnosticProvider": {}}), trio.Event()

    async def diagnose(params):
        if not params["textDocument"]["uri"].endswith("b.foo"):
            return {"kind": "full", "items": []}
        if is_touched:
            write_files(tmp_path, {"a.foo": "the user's"})
            start = {"line": 0, "character": 0}
            return {
                "kind": "full",
                "items": [{"range": {"start": start, "end": start}, "message": "bad", "severity": 1}],
            }
        checking.set()
        return await trio.sleep_forever()

    server.on("textDocument/diagnostic", diagnose)
    async with scripted(tmp_path, server, files={"a.foo": "x"}) as agent:
        move = functools.partial(agent.call, "rename_file", file_path="a.foo", new_path="b.foo")
        assert "note: not checked" in await move(dry_run=True)
        if is_touched:
            assert re.search(r"(?s)written.*could not be taken back.*b\.foo:1:1: error: bad", await move())
        else:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(move)
                await checking.wait()
                nursery.cancel_scope.cancel()
    left = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert left == ({"a.foo": "the user's", "b.foo": "x"} if is_touched else {"a.foo": "x"})


async def test_a_definitions_own_text_changes_no_byte(root):
    code = "def f():\n    a = 1\n    \n    return a\n"
    async with project(root, {"a.py": code}) as agent:
        with refused(root, "changes nothing"):
            await agent.call("edit_symbol", symbol="f", action="replace", text=code)


async def test_an_old_error_stops_nothing_and_a_new_one_needs_force(tmp_path):
    code = "export const wrong: number = 'x';\nexport class A {\n  one() {}\n  two() {}\n}\n"
    files = {
        "src/a.ts": code,
        "src/b.ts": 'import { A } from "./a";\nexport const b: Record<`t${"wo"}`, {}> = new A();\n',
    }
    async with project(tmp_path, files | PRESERVE, "typescript") as agent:
        assert "0 problems added" in await agent.call("rename_symbol", symbol="wrong", new_name="bad")
        with refused(tmp_path, r"it would add 1 error:\nsrc/b\.ts:2:.*force=true"):
            await agent.call("edit_symbol", symbol="A.two", action="delete")
        assert "b.ts" not in await agent.call("get_diagnostics", file_path="src/b.ts")
        answer = await agent.call("edit_symbol", symbol="A.two", action="delete", force=True)
    assert "1 problem added" in answer and "two" not in (tmp_path / "src/a.ts").read_text()


async def test_a_rename_at_a_use_of_built_declarations_changes_the_source(tmp_path):
    options = '{"compilerOptions": {"module": "preserve", "types": [], %s}, "include": ["src"]}'
    files = {
        ".gitignore": "dist\nnode_modules\n",
        "package.json": '{"workspaces": ["lib", "app"]}',
        "lib/package.json": '{"name": "lib", "types": "dist/index.d.ts"}',
        "lib/tsconfig.json": options % '"declaration": true, "outDir": "dist"',
        "lib/src/index.ts": "export function ring() {}\n",
        "app/package.json": '{"dependencies": {"lib": "*"}}',
        "app/tsconfig.json": options % '"noEmit": true, "strict": true',  # Too strict for the sibling's source.
        "app/src/main.ts": 'import { ring } from "lib";\nring();\n',
    }
    write_files(tmp_path, files)
    commit_all(tmp_path)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/lib").symlink_to("../lib")
    subprocess.run([program("tsc"), "-p", tmp_path / "lib"], check=True)
    async with project(tmp_path, {}, "typescript") as agent:
        answer = await agent.call("rename_symbol", file_path="app/src/main.ts", symbol="ring", new_name="chime")
    assert "note: build again, for lib/dist/index.d.ts" in answer
    assert {name: (tmp_path / name).read_text() for name in files} == {
        name: text.replace("ring", "chime") for name, text in files.items()
    }
    assert "ring" in (tmp_path / "lib/dist/index.d.ts").read_text()


async def test_a_move_takes_a_components_import_along(tmp_path):
    view = '<script setup>\nimport { a } from "./a";\n</script>\n'
    async with project(
        tmp_path, {"src/a.ts": "export const a = 1;\n", "src/V.vue": view} | PRESERVE, "typescript"
    ) as agent:
        answer = await agent.call("rename_file", file_path="src/a.ts", new_path="src/lib/b.ts")
    assert "note: of the check, 1 file left out: no language server for .vue" in answer
    assert (tmp_path / "src/V.vue").read_text() == view.replace("./a", "./lib/b")


@pytest.mark.parametrize(
    ("old", "new"),
    [("crate/src/lib.rs", "crate/src/top.rs"), ("crate/src", "crate/code"), ("tests/conftest.py", "tests/setup.py")],
)
async def test_a_file_that_a_tool_finds_by_its_path_stays_in_its_sight(root, old, new):
    async with project(root, {"crate/src/lib.rs": "", "tests/conftest.py": ""}) as agent:
        with refused(root, f"by its path, and would not find {new}"):
            await agent.call("rename_file", file_path=old, new_path=new)
        await agent.call("rename_file", file_path="tests", new_path="checks")
    assert (root / "checks/conftest.py").exists()


async def test_a_file_of_tests_keeps_a_name_that_its_runner_finds(root):
    async with project(root, {"test_a.py": "def test_a(): ...\n", "test_tools.py": "def make(): ...\n"}) as agent:
        with refused(root, "a test runner finds test_a.py by its path, and would not find check_a.py"):
            await agent.call("rename_file", file_path="test_a.py", new_path="check_a.py")
        await agent.call("rename_file", file_path="test_a.py", new_path="a_test.py")
        await agent.call("rename_file", file_path="test_tools.py", new_path="tools.py")
    assert sorted(path.name for path in root.glob("*.py")) == ["a_test.py", "tools.py"]


async def test_a_move_is_refused_for_a_symlink_or_a_submodule(root):
    write_files(root, {"data/rates.txt": "1\n", "main.py": ""})
    (root / "current").symlink_to("data/rates.txt")
    commit_all(root)
    write_files(part := root.with_name("part"), {"x.py": ""})
    commit_all(part)
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(part), "vendor/part")
    async with project(root, {}) as agent:
        with refused(root, "current -> data/rates.txt"):
            await agent.call("rename_file", file_path="data", new_path="facts")
        with refused(root, "vendor/part is a git submodule"):
            await agent.call("rename_file", file_path="vendor", new_path="third", force=True)


@pytest.mark.parametrize(
    ("server", "files"),
    [
        ("typescript", {"src/a.ts": "export enum E {\n  One,\n  Two,\n  Last = 9,\n}\n"} | PRESERVE),
        ("gopls", {"a.go": "package a\n\nconst (\n\tZero = iota\n\tOne\n\tTwo\n\tLast\n)\n"} | GO_MODULE),
        ("clangd", {"a.c": "enum E {\n  One,\n  Two,\n  Last = 9,\n};\n", "compile_flags.txt": "-w\n"}),
    ],
)
async def test_a_delete_never_shifts_the_values_of_other_members(tmp_path, server, files):
    async with project(tmp_path, files, server) as agent:
        with refused(tmp_path, "the value of Two would shift"):
            await agent.call("edit_symbol", symbol="One", action="delete")
        assert (await agent.call("edit_symbol", symbol="Last", action="delete")).startswith("deleted")


async def test_a_go_group_takes_no_function(tmp_path):
    async with project(tmp_path, {"a.go": "package a\n\ntype (\n\tA int\n\tB int\n)\n"} | GO_MODULE, "gopls") as agent:
        with refused(tmp_path, "as in a group"):
            await agent.call("edit_symbol", symbol="A", action="insert_after", text="func New() A { return 0 }")
        with refused(tmp_path, "as in a group"):
            await agent.call("edit_symbol", symbol="A", action="replace", text="type A string")
        await agent.call("edit_symbol", symbol="A", action="replace", text="A string")
    assert (tmp_path / "a.go").read_text() == "package a\n\ntype (\n\tA string\n\tB int\n)\n"


@pytest.mark.parametrize(
    ("server", "files", "body"),
    [
        ("ty", {"a.py": "def ring():\n    return 1\n"}, "x = 2\nreturn x"),
        (
            "typescript",
            {"src/a.ts": "export function ring() {\n  return 1;\n}\n"} | PRESERVE,
            "const x = 2;\nreturn x;",
        ),
        ("clangd", {"a.c": "int ring(void) {\n  return 1;\n}\n"}, "return 2;"),
    ],
)
async def test_a_replacement_that_is_only_a_body_is_refused(tmp_path, server, files, body):
    async with project(tmp_path, files, server) as agent:
        with refused(tmp_path, "only a body"):
            await agent.call("edit_symbol", symbol="ring", action="replace", text=body)


async def test_nothing_is_inserted_between_overloads(root):
    head = "from typing import overload\n\n\n"
    run = "@overload\ndef f(a: int) -> int: ...\n@overload\ndef f(a: str) -> str: ...\ndef f(a):\n    return a\n"
    async with project(root, {"a.py": head + run}) as agent:
        await agent.call("edit_symbol", symbol="f", action="insert_before", text="A = 1")
        await agent.call("edit_symbol", symbol="f", action="insert_after", text="B = 1")
    text = (root / "a.py").read_text()
    assert text.index("A = 1") < text.index(run) < text.index("B = 1")


async def test_a_definition_runs_to_its_end_where_the_servers_range_is_short(tmp_path):
    ring = "  subroutine ring()\n    print *, 1\n  end subroutine\n"
    async with project(tmp_path, {"a.f90": f"module a\ncontains\n{ring}end module a\n"}, "fortls") as agent:
        await agent.call("edit_symbol", symbol="ring", action="replace", text=ring.replace("1", "2"))
        assert (tmp_path / "a.f90").read_text() == f"module a\ncontains\n{ring.replace('1', '2')}end module a\n"
        await agent.call("edit_symbol", symbol="ring", action="delete")
    assert (tmp_path / "a.f90").read_text() == "module a\ncontains\nend module a\n"


async def test_a_macro_on_the_line_above_belongs_to_its_function(tmp_path):
    head, tail = "#define API static\n\n", "int other;\n"
    async with project(tmp_path, {"a.c": f"{head}API\nint ring(void) {{ return 1; }}\n{tail}"}, "clangd") as agent:
        await agent.call("edit_symbol", symbol="ring", action="insert_before", text="int first;")
        assert "int first;\n\nAPI\nint ring" in (tmp_path / "a.c").read_text()
        await agent.call("edit_symbol", symbol="ring", action="delete")
    assert (tmp_path / "a.c").read_text().split() == f"{head}int first;\n{tail}".split()


async def test_what_a_cpp_loop_calls_by_name_is_checked_where_no_server_lists_it(tmp_path):
    box = "struct Box {\n  int *begin();\n  int *end();\n};\nBox make();\n"
    files = {"box.h": box, "compile_flags.txt": "-xc++\n"}
    files["a.cpp"] = '#include "box.h"\nvoid a() { for (int each : make()) (void)each; }\n'
    async with project(tmp_path, files, "clangd") as agent:
        with pytest.raises(GatewayError, match=r"would add 1 error:\na\.cpp:2:"):
            await agent.call("rename_symbol", symbol="Box.begin", new_name="start")
        with pytest.raises(GatewayError, match=r"would add 1 error:\na\.cpp:2:"):
            await agent.call("edit_symbol", symbol="Box.end", action="delete")


async def test_a_specialization_is_not_deleted_though_no_code_names_it(tmp_path):
    lines = [
        "template <class T> void show(T);",
        "template <> void show(int) {}",
        "template <class T> struct Box {};",
        "template <class T> struct Box<T *> {};",
        "template <class T> void spare(T) {}",
        "template <class T> void use(T x) { show(x); }",
    ]
    async with project(tmp_path, {"a.cpp": "\n".join(lines)}, "clangd") as agent:
        for line, column in (2, 18), (4, 27):
            with refused(tmp_path, "specializes a template|still has"):
                await agent.call("edit_symbol", file_path="a.cpp", line=line, column=column, action="delete")
        await agent.call("edit_symbol", symbol="spare", action="delete")


async def test_an_enumeration_is_not_deleted_while_another_file_uses_a_member(tmp_path):
    files = {"a.h": "enum Mode {\n  QUIET = 1,\n};\n", "b.c": '#include "a.h"\nint b(void) { return QUIET; }\n'}
    async with project(tmp_path, files, "clangd") as agent:
        with refused(tmp_path, r"b\.c:2:\d+: error"):
            await agent.call("edit_symbol", symbol="Mode", action="delete")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "add_library(ring src/ring.c)\n"),
        ("Makefile", "ring: src/ring.c\n"),
        ("meson.build", "library('ring', ['src/ring.c'])\n"),
        ("build.sh", "cc src/ring.c\n"),
        ("scripts/build.sh", "cc ./src/ring.c\n"),
        (".github/workflows/ci.yml", "run: cc src/ring.c\n"),
    ],
)
async def test_a_move_does_not_leave_a_build_with_the_old_path(tmp_path, name, text):
    move = {"file_path": "src/ring.c", "new_path": "src/bell.c"}
    async with project(tmp_path, {"src/ring.c": "int ring;\n", name: text}, "clangd") as agent:
        with refused(tmp_path, rf"{name}:1:\d+: .*possible"):
            await agent.call("rename_file", **move)
        await agent.call("rename_file", **move, include_possible=True)
    assert (tmp_path / name).read_text() == text.replace("ring.c", "bell.c")
