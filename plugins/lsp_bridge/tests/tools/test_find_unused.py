"""find_unused."""

import re

from plugins.lsp_bridge.tests.projects import GO_MODULE, PRESERVE, PYTHON, change, project


def dead(answer):
    assert not answer.startswith("incomplete"), answer
    return re.findall(r"(?m)^\S+:\d+:\d+: .*?(\w*[dD]ead\w*|\w+(?=[(:]| =))", answer)


@PYTHON
async def test_only_what_nothing_can_reach(root, server):
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nscripts.shop = "shop.cli:main"\n',
        "shop/__init__.py": "from .api import Client as Client\n",
        "shop/api.py": """
            class Base:
                def inherited(self): ...


            class Client(Base):
                def public(self): ...
                def _dead_private(self): ...
            """,
        "shop/cli.py": """
            import atexit
            import json

            DEAD_LIMIT = 3


            def main():
                pen = Pen()
                return pen.dead_namesake(), getattr(pen, "draw_" + input()), Encoder, Ink, Fountain, by_string

            def dead_recursive(): return dead_recursive()  # dead_recursive is only prose here.

            @atexit.register
            def registered(): ...

            def by_string(thing): return thing.unknown(), getattr(thing, "looked_up")


            class Pen:
                def __len__(self): return 0
                def dead_namesake(self): ...
                def draw_line(self): ...
                def unknown(self): ...
                def looked_up(self): ...
                def overridden(self): ...
                def fileno(self): ...
                def in_a_template(self): ...
                def generated(self): ...

            exec(f"{input()}.generated(1)\\nprint()")


            class Fountain(Pen):
                def overridden(self): ...


            class Ink:
                def dead_namesake(self): ...


            class Encoder(json.JSONEncoder):
                def default(self, o): ...
            """,
        "shop/codec.py": "def loads(text): ...\n",
        "shop/wire.py": "from . import codec\n\nchosen = codec\nprint(chosen)\n",
        "page.html": "<p>{{ pen.in_a_template }}</p>\n",
        "tests/test_shop.py": "def test_nothing(): ...\n",
    }
    async with project(root, files, server) as agent:
        answer = await agent.call("find_unused")
        assert dead(answer) == ["_dead_private", "DEAD_LIMIT", "dead_recursive", "dead_namesake"]
        assert "def dead_namesake(self): ... [in Ink]" in answer
        change(root, {"use.py": "from shop.cli import DEAD_LIMIT, dead_recursive\n"})
        assert dead(await agent.call("find_unused", file_path="shop/cli.py")) == ["dead_namesake"]


async def test_a_packages_entry_exports_what_it_passes_on(root):
    files = {
        "package.json": '{"main": "dist/index.js"}',
        "src/index.ts": 'export * from "./all";\nexport { Till } from "./some";\n',
        "src/all.ts": "export namespace util {\n  export function everything() {}\n}\nfunction deadLocal() {}\n",
        "src/some.ts": """
            export class Till {
              ring() {}
              private deadMethod() {}
            }
            export const deadExport = () => { const inner = 1; };
            export default function page() {}
            [1].forEach(() => { const local = 1; });
            """,
    }
    async with project(root, PRESERVE | files, "typescript") as agent:
        assert dead(await agent.call("find_unused")) == ["deadLocal", "deadMethod", "deadExport"]


async def test_a_language_whose_definitions_its_server_lists(root):
    code = """
        package main

        type sizer interface{ size() int }
        type cart struct{}

        func (cart) size() int      { return 0 }
        func (cart) String() string { return "" }
        func (cart) deadMethod()    {}
        func deadFunction()         {}

        func main() {
        \tvar s sizer = cart{}
        \ts.size()
        }
        """
    async with project(
        root, GO_MODULE | {"main.go": code, "api/api.go": "package api\n\nfunc Open() {}\n"}, "gopls"
    ) as agent:
        assert dead(await agent.call("find_unused")) == ["deadMethod", "deadFunction"]


async def test_code_without_a_grammar_is_said_to_be_left_out(root):
    async with project(root, {"a.py": "", "b.c": "int one(void) { return 1; }\n"}) as agent:
        assert (await agent.call("find_unused")).startswith("incomplete: 1 file of c left out")


async def test_it_reports_its_progress_and_a_placeholder_is_not_dead(root):
    files = {f"part{number}.py": "" for number in range(50)} | {"a.py": "def dead_one(): ...\n\n\n_ = print()\n"}
    messages = []
    async with project(root, files) as agent:
        answer = await agent.result("find_unused", {}, messages.append)
    assert answer.text.startswith("a.py:1:5: def dead_one(): ...\n1 unused")
    steps = ["reading 50 of 51 files", "searching for 2 names", "judging 1 of 1 definitions that may be unused"]
    assert [each for each in messages if each in steps] == steps


async def test_a_rust_traits_members_are_as_public_as_the_trait(root):
    code = "pub trait Till {\n    fn ring(&self) {}\n}\ntrait Bell {\n    fn dead(&self) {}\n}\nimpl Bell for u8 {}\n"
    files = {"Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": code}
    async with project(root, files, "rust-analyzer") as agent:
        assert dead(await agent.call("find_unused")) == ["dead"]
