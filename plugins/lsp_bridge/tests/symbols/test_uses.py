"""Every place where a name stands is a use, a possible use, prose or a namesake."""

import json
import re

import pytest

from gateway.api import GatewayError
from gateway.languages.catalogue import catalogue
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import GO_MODULE, PYTHON, TSCONFIG, project
from tests.support import commit_all, git

TILL = {"till.py": "def ring(): ...\n"}
USER = "from till import ring\nring()\n"


async def references(agent, symbol, **more):
    """The sure places, the possible ones with their reasons, and the last line."""
    answer = await agent.call("find_references", symbol=symbol, **more)
    assert not answer.startswith("incomplete"), answer
    *lines, summary = answer.splitlines()
    found = [re.fullmatch(r"([^:]+:\d+):\d+.*?(?: \(possible: (.*)\))?", line).groups() for line in lines]
    return [place for place, why in found if not why], {place: why for place, why in found if why}, summary


@PYTHON
async def test_each_place_gets_its_class_and_sure_uses_come_first(root, server):
    files = {
        "a.py": "def untyped(till):\n    till.ring()\n",
        "b.py": "class Bell:\n    def ring(self): ...\nBell().ring()  # ring\n",
        "till.py": "class Till:\n    def ring(self): ...\nTill().ring(), getattr(Till(), 'ring'), 'a ring of keys'\n",
        "README.md": "Then ring.\n",
    }
    async with project(root, files, server) as agent:
        assert await references(agent, "Till.ring") == (
            ["till.py:2", "till.py:3"],
            {"a.py:2": "the type of `till` is unknown", "till.py:3": "a string that is the name"},
            "2 references in 1 file; 2 possible; 3 in comments or text",
        )
        pages = [await agent.call("find_references", symbol="Till.ring", limit=1, offset=n) for n in range(4)]
        whole = await agent.call("find_references", symbol="Till.ring")
    assert [page.splitlines()[0] for page in pages] == whole.splitlines()[:4]


@PYTHON
async def test_a_verdict_does_not_outlive_a_write_to_a_file_without_the_word(root, server):
    files = {"till.py": "class Till:\n    def ring(self): ...\n", "make.py": "def make(a): return a\n"}
    files["use.py"] = "from make import make\ndef run(a): make(a).ring()\n"
    async with project(root, files, server) as agent:
        assert list((await references(agent, "Till.ring"))[1]) == ["use.py:2"]
        write_files(root, {"make.py": "class Bell:\n    def ring(self): ...\ndef make(a) -> Bell: ...\n"})
        assert (await references(agent, "Till.ring"))[:2] == (["till.py:2"], {})
        write_files(root, {"make.py": "from till import Till\ndef make(a) -> Till: ...\n"})
        assert (await references(agent, "Till.ring"))[:2] == (["till.py:2", "use.py:2"], {})


async def test_a_verdict_does_not_outlive_a_write_that_no_server_sees(root):
    async with project(root, TILL | {"page.html": "<b> ring </b>"}) as agent:
        assert (await references(agent, "ring"))[1] == {}
        write_files(root, {"page.html": "{{  ring }}"})
        assert (await references(agent, "ring"))[1] == {"page.html:1": "in a template"}


@PYTHON
async def test_a_mixins_method_is_called_through_the_other_base(root, server):
    files = {"a.py": "class Base:\n    def hook(self): ...\n    def run(self): self.hook()\n"}
    files["b.py"] = (
        "class Mixin:\n    def hook(self): ...\nclass More(Mixin): ...\nclass Other:\n    def hook(self): ...\n"
    )
    files["c.py"] = "import a, b\nclass Both(b.More, a.Base): ...\n"
    async with project(root, files, server) as agent:
        assert (await references(agent, "Mixin.hook"))[:2] == (["a.py:2", "a.py:3", "b.py:2"], {})


async def test_a_string_may_name_a_parameter_where_its_function_is_named(root):
    code = "def f(size=1, **more):\n    other = 'other'\n    return size\nf(**{'size': 2}), 'a,size', 'a size'\n"
    async with project(root, {"a.py": code, "b.py": "print('size')\n"}) as agent:
        answer = await agent.call("find_references", file_path="a.py", line=1, column=7)
        assert answer.endswith("2 references in 1 file; 2 possible; 2 in comments or text")
        assert "possible" not in await agent.call("find_references", file_path="a.py", line=2, column=5)


@PYTHON
async def test_uses_in_files_that_the_server_leaves_out(root, server):
    notebook = {"cells": [{"cell_type": "code", "source": USER.splitlines(True)}], "nbformat": 4, "metadata": {}}
    files = TILL | {
        "pyproject.toml": '[tool.pyright]\ninclude = ["till.py"]\n[tool.ty.src]\ninclude = ["till.py"]\n',
        ".gitignore": "forced.py\nbuilt.py\n",
        "bin/tool": f"#!/usr/bin/env python3\n{USER}",
        "plot.ipynb": json.dumps(notebook, indent=1),
    }
    files |= dict.fromkeys(["forced.py", "built.py", "dist/user.py", "tests/test_till.py"], USER)
    write_files(root, files)
    commit_all(root)
    git(root, "add", "-f", "forced.py")
    async with project(root, {}, server) as agent:
        sure, possible, summary = await references(agent, "ring")
    users = {"bin/tool", "dist/user.py", "forced.py", "plot.ipynb", "tests/test_till.py", "till.py"}
    assert ({place.partition(":")[0] for place in sure}, possible) == (users, {})
    assert summary == "11 references in 6 files"


@PYTHON
async def test_a_call_on_a_fixture_is_resolved_by_what_the_fixture_returns(root, server):
    fixtures = "".join(f"@pytest.fixture\ndef {name.lower()}():\n    return {name}()\n" for name in ("Till", "Bell"))
    files = {
        "shop.py": "class Till:\n    def ring(self): ...\nclass Bell:\n    def ring(self): ...\n",
        "tests/conftest.py": f"import pytest\nfrom shop import Bell, Till\n{fixtures}",
        "tests/test_a.py": "def test_a(till, bell, other):\n    till.ring()\n    bell.ring()\n    other.ring()\n",
    }
    async with project(root, files, server) as agent:
        sure, possible, _ = await references(agent, "Till.ring")
        assert (sure, list(possible)) == (["shop.py:2", "tests/test_a.py:2"], ["tests/test_a.py:4"])
        with pytest.raises(GatewayError, match=r"tests/test_a\.py:1:12: "):
            await agent.call("edit_symbol", symbol="till", file_path="tests/conftest.py", action="delete")


@PYTHON
async def test_a_nearer_fixture_and_a_tests_own_parameter_are_namesakes(root, server):
    fixture = "@pytest.fixture\n{0}def blog({1}): ...\n"
    files = {"conftest.py": "import pytest\n" + fixture.format("", ""), "shop.py": "class Shop:\n    size = 1\n"}
    files["test_a.py"] = (
        f"import pytest\nclass TestA:\n    {fixture.format('    ', 'self')}    def test_a(self, blog): print(blog)\n"
        "@pytest.mark.parametrize('size', [1])\ndef test_b(blog, size): ...\n"
    )
    async with project(root, files, server) as agent:
        sure, possible, _ = await references(agent, "blog", file_path="conftest.py")
        assert sorted([*sure, *possible]) == ["conftest.py:3", "test_a.py:7"]
        assert (await references(agent, "Shop.size"))[:2] == (["shop.py:2"], {})


@PYTHON
async def test_an_attribute_that_a_method_sets_is_found_by_its_class(root, server):
    code = "class A:\n    def __init__(self):\n        self.size = 1\nA().size\n"
    async with project(root, {"a.py": code + code.replace("A", "B")}, server) as agent:
        for narrowed in ({}, {"file_path": "a.py"}):
            assert (await references(agent, "B.size", **narrowed))[0] == ["a.py:7", "a.py:8"]


async def test_a_comment_is_prose_in_code_that_the_grammar_cannot_read(tmp_path):
    files = {"src/a.ts": "export class Ring {}\n"}
    files["src/b.ts"] = "export interface I {\n  <T>(x: T): T\n  // A Ring.\n  <U>(y: U): U\n}\n"
    async with project(tmp_path, files | TSCONFIG, "typescript") as agent:
        assert (await references(agent, "Ring"))[2] == "1 reference in 1 file; 1 in comments or text"


@PYTHON
async def test_overrides_constructors_operators_and_aliases_have_users(root, server):
    files = {
        "shop.py": """
            class Base:
                def price(self): ...
            class Cart(Base):
                def __init__(self): ...
                def price(self): ...
                def __getitem__(self, index): ...
            def show(item: Base): item.price()
            """,
        "use.py": "from shop import Cart, show as display\ncart = Cart()\ncart[0]\ndisplay(cart)\n[1][0]\n",
    }
    async with project(root, files, server) as agent:
        for symbol, place in [
            ("Cart.price", "shop.py:7"),
            ("Cart.__init__", "use.py:2"),
            ("Cart.__getitem__", "use.py:3"),
            ("show", "use.py:4"),
        ]:
            sure, possible, _ = await references(agent, symbol, file_path="shop.py")
            assert place in sure and "use.py:5" not in [*sure, *possible], symbol
            with pytest.raises(GatewayError, match=f"(?s)still has.*{place}:"):
                await agent.call("edit_symbol", symbol=symbol, file_path="shop.py", action="delete")


@PYTHON
async def test_callers_are_listed_once_with_the_possible_ones(root, server):
    code = "class A:\n    def ring(self): ...\nclass B(A): ...\ndef sure(): B().ring()\ndef maybe(it): it.ring()\n"
    async with project(root, {"a.py": code}, server) as agent:
        answer = await agent.call("get_hierarchy", symbol="A.ring", direction="callers")
    assert answer.count("a.py:4") == answer.count("a.py:5") == 1, answer
    assert ["possible" in line for line in answer.splitlines() if "a.py:" in line][-2:] == [False, True], answer


async def test_a_use_behind_a_go_build_tag(tmp_path):
    files = {"a.go": "package a\n\nfunc Ring() {}\n", "b_plan9.go": "package a\n\nfunc b() { Ring() }\n"}
    files["c.go"] = "//go:build rare\n\npackage a\n\nfunc c() { Ring() }\n"
    async with project(tmp_path, files | GO_MODULE, "gopls") as agent:
        sure, possible, _ = await references(agent, "Ring")
    assert sorted([*sure, *possible]) == ["a.go:3", "b_plan9.go:3", "c.go:5"]


async def test_a_component_without_a_server_has_possible_uses_and_a_callback_is_no_definition(tmp_path):
    files = {"src/a.ts": "export function ring(job: () => void) {}\n"}
    files["src/b.ts"] = 'import { ring } from "./a";\nring(() => {\n  const inner = 1;\n});\n'
    files["src/C.vue"] = '<script setup>\nimport { ring } from "./a";\n</script>\n<!-- ring -->\n'
    async with project(tmp_path, files | TSCONFIG, "typescript") as agent:
        assert await references(agent, "ring") == (
            ["src/a.ts:1", "src/b.ts:1", "src/b.ts:2"],
            {"src/C.vue:2": "no server for vue"},
            "3 references in 2 files; 1 possible; 1 in comments or text",
        )


async def test_a_c_prototype_is_no_user(tmp_path):
    files = {"a.c": "static int ring(void);\nstatic int ring(void) { return 1; }\n", "compile_flags.txt": "-w\n"}
    async with project(tmp_path, files, "clangd") as agent:
        assert (await agent.call("edit_symbol", symbol="ring", line=2, file_path="a.c", action="delete")).startswith(
            "deleted"
        )


async def test_a_definition_in_a_language_without_a_server_is_not_ignored(root):
    async with project(root, TILL | {"bell.go": "package bell\n\nfunc ring() {}\n"}) as agent:
        with pytest.raises(GatewayError, match=r"bell\.go"):
            await agent.call("rename_symbol", symbol="ring", new_name="chime")
        assert (await references(agent, "ring", file_path="till.py"))[:2] == (["till.py:1"], {})


async def test_files_that_are_not_checked_out_are_admitted(root):
    write_files(root, TILL | {"kept/a.py": "", "absent/user.py": USER})
    commit_all(root)
    git(root, "sparse-checkout", "set", "kept")
    async with project(root, {}) as agent:
        answer = await agent.call("find_references", symbol="ring")
        assert answer.startswith("incomplete: `ring` was not sought in absent/user.py"), answer
        with pytest.raises(GatewayError, match=r"nothing was written.*absent/user\.py"):
            await agent.call("rename_symbol", symbol="ring", new_name="chime")


@pytest.mark.parametrize(
    "name", [".env", ".ENV.local", "deploy/prod.env", "secrets.yaml", ".npmrc", "env.local", "secrets.sh"]
)
async def test_no_answer_quotes_a_file_of_secrets(root, name):
    async with project(root, TILL | {name: "ring=hunter2\nAPP=till:ring # hunter2\n"}) as agent:
        answers = [await agent.call("find_references", symbol="ring", file_path="till.py")]
        answers += [
            await agent.call(
                "rename_symbol", symbol="ring", file_path="till.py", new_name="chime", force=True, dry_run=dry_run
            )
            for dry_run in (True, False)
        ]
    assert f"{name}:1:1" in answers[2] and "hunter2" not in "".join(answers)


async def test_a_diff_does_not_quote_a_file_of_secrets(tmp_path):
    async with project(tmp_path, {"secrets.json": '{"a":"hunter2"}'}, "json") as agent:
        diff = await agent.call("format_file", file_path="secrets.json", dry_run=True)
    assert diff == "--- a/secrets.json\n+++ b/secrets.json\n(not shown)\n"


@pytest.mark.parametrize(
    ("server", "settings"),
    [("ty", '[tool.ty.src]\nexclude = ["old"]'), ("pyright", '[tool.pyright]\nignore = ["old"]')],
)
async def test_a_file_that_its_server_skips_is_not_called_clean(root, server, settings):
    async with project(root, TILL | {"old/a.py": "undefined\n", "pyproject.toml": settings}, server) as agent:
        answer = await agent.call("get_diagnostics", file_path="old/a.py")
        assert "skips" in answer and "in 1 file checked" not in answer, answer
        assert await agent.call("get_diagnostics", file_path="till.py") == "no problems in 1 file checked"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_examples_that_cargo_compiles_are_told_from_other_blocks(newline):
    blocks = {"": "a", "text": "b", "rust,no_run": "c", "ignore": "d", "should_panic": "e"}
    code = "".join(f"  /// ```{tags}\n  /// {word}\n  /// ```\n  /// between\n" for tags, word in blocks.items())
    found = re.finditer(catalogue().languages["rust"].examples, code.replace("\n", newline))
    assert [each["code"].split()[-1] for each in found if each["code"]] == ["a", "c", "e"]


async def test_rust_names_in_doctests_in_macros_and_under_an_alias(root):
    files = {"Cargo.toml": '[package]\nname = "my-till"\nversion = "0.1.0"\nedition = "2021"\n'}
    files["src/lib.rs"] = "#![no_std]\nmod bell;\npub use bell::{ring, shut, shut as lock, Gong, Pair, Swing};\n"
    files["src/bell.rs"] = """
        /// Makes it ring.
        /// ```
        /// # use my_till::ring;
        /// assert_eq!(format!("{}", ring()), "1");
        /// ```
        /// ```
        /// my_till::Gong.ring();
        /// ```
        pub fn ring() -> u8 { 1 }
        /// ```no_run
        /// macro_rules! twice { () => { my_till::shut() } }
        /// ```
        pub fn shut() {}
        pub struct Gong;
        impl Gong { pub fn ring(&self) {} }
        macro_rules! named { ($ring:ident) => { fn $ring() {} }; }
        /// ```
        /// use my_till::{Gong, Swing};
        /// Gong.swing();
        /// ```
        pub trait Swing { fn swing(&self) {} }
        impl Swing for Gong {}
        impl Gong { pub(crate) fn swing(&self) {} }
        /// ```
        /// my_till::Pair(1).first();
        /// my_till::Pair(1).last();
        /// ```
        pub struct Pair<T>(pub T);
        impl<T> Pair<T> { pub fn first(&self) where T: Copy {} }
        impl<T: Copy> Pair<T> { pub fn last(&self) {} }
        """
    async with project(root, files, "rust-analyzer") as agent:
        assert await references(agent, "ring", file_path="src/bell.rs", line=9) == (
            ["src/bell.rs:3", "src/bell.rs:4", "src/bell.rs:9", "src/lib.rs:3"],
            {},
            "4 references in 2 files; 1 in comments or text",
        )
        assert (await references(agent, "shut"))[1] == {"src/bell.rs:11": "in an example that the tests run"}
        for name, line in {"first": 25, "last": 26}.items():
            assert list((await references(agent, name))[1]) == [f"src/bell.rs:{line}"]
        for line in (21, 23):  # Within the crate the call would mean the private method.
            assert list((await references(agent, "swing", file_path="src/bell.rs", line=line))[1]) == ["src/bell.rs:19"]
        with pytest.raises(GatewayError, match="nothing was written"):
            await agent.call("rename_symbol", symbol="shut", new_name="close")
        before = (root / "src/bell.rs").read_text()
        await agent.call("rename_symbol", file_path="src/bell.rs", line=9, column=8, new_name="chime")
    expected = before.replace("::ring;", "::chime;").replace(" ring()", " chime()")
    assert (root / "src/bell.rs").read_text() == expected


async def test_without_the_network_a_use_within_rusts_own_macros_and_types_is_sure(root):
    files = {"Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n'}
    files["src/lib.rs"] = """
        pub struct Coin { pub cents: u8 }
        pub fn count(coins: Vec<Coin>) {
            assert_eq!(Coin { cents: 1 }.cents, 1);
            coins.iter().for_each(|coin| drop(coin.cents));
        }
        """
    async with project(root, files, "rust-analyzer") as agent:
        assert (await references(agent, "cents"))[1:] == ({}, "4 references in 1 file")


async def test_a_call_that_does_not_compile_may_mean_any_overload(root):
    code = "void ring(int);\nvoid ring(char *);\nvoid a() { ring(1); }\nvoid b() { ring(1, absent); }\n"
    async with project(root, {"till.cpp": code}, "clangd") as agent:
        sure, possible, _ = await references(agent, "ring", file_path="till.cpp", line=2)
    assert {*sure, *possible} == {"till.cpp:2", "till.cpp:4"}


STORES = """
class Disk(Store):
    def read(self): ...
    def close(self): ...
class Cache:
    def read(self): ...
    def close(self): ...
class Door:
    def close(self): ...
def finish(store: Store): store.close()
"""


@PYTHON
@pytest.mark.parametrize(
    "store",
    [
        "import abc\nclass Store(abc.ABC):\n    @abc.abstractmethod\n    def read(self): ...\n    def close(self): ...",
        "import typing\n\nclass Store(typing.Protocol):\n    def read(self): ...\n    def close(self): ...",
    ],
    ids=["abstract", "protocol"],
)
async def test_a_class_with_all_that_a_type_demands_may_be_called_through_that_type(root, server, store):
    why = "`Cache` may stand for `Store`"
    async with project(root, {"a.py": store + STORES}, server) as agent:
        assert (await references(agent, "Cache.close"))[:2] == (["a.py:11"], {"a.py:5": why, "a.py:14": why})
        assert (await references(agent, "Store.close"))[:2] == (["a.py:5", "a.py:8", "a.py:14"], {"a.py:11": why})
        assert (await references(agent, "Door.close"))[:2] == (["a.py:13"], {})
        for symbol in "Cache.close", "Disk.close":
            with pytest.raises(GatewayError, match=why):
                await agent.call("rename_symbol", symbol=symbol, new_name="shut")
        await agent.call("rename_symbol", symbol="Cache.close", new_name="shut", include_possible=True)
    assert (root / "a.py").read_text() == (store + STORES).replace("close", "shut").replace(
        "Door:\n    def shut", "Door:\n    def close"
    )


async def test_a_class_may_fit_a_typescript_interface_without_its_optional_methods(root):
    code = """export interface Store { read: () => void; seek?(): void;
        close(): void }
    export class Cache { read() {} close() {} }
    export class Door { close() {} }
    export const finish = (store: Store) => store.close();
    """
    why = "`Cache` may stand for `Store`"
    async with project(root, TSCONFIG | {"a.ts": code}, "typescript") as agent:
        assert (await references(agent, "Cache.close"))[:2] == (["a.ts:3"], {"a.ts:2": why, "a.ts:5": why})
        assert (await references(agent, "Door.close"))[:2] == (["a.ts:4"], {})


async def test_a_test_may_expect_a_classs_name_within_a_longer_string(root):
    files = {"till.py": "class Till: ...\ndef ring(): ...\nprint('a Till of ours')\n"}
    files["test_till.py"] = 'def test_repr(it):\n    "Shows a Till."\n    assert repr(it) == "<Till with a ring>"\n'
    async with project(root, files) as agent:
        assert (await references(agent, "Till"))[1] == {"test_till.py:3": "a test may expect the name in this text"}
        assert (await references(agent, "ring"))[1] == {}


async def test_the_title_of_a_test_is_prose(root):
    files = {"till.ts": "export class Till {}\n"}
    files["till.test.ts"] = 'describe("Till", () => it("opens a Till", () =>\n expect(open).toThrow("no Till")));\n'
    async with project(root, TSCONFIG | files, "typescript") as agent:
        assert (await references(agent, "Till"))[1] == {"till.test.ts:2": "a test may expect the name in this text"}


@pytest.mark.parametrize("server", ["ty", "pyright"])
async def test_a_variable_that_wraps_a_function_under_its_name_passes_its_calls_on(root, server):
    files = {
        "cli.py": "def run() -> None: ...\n",
        "old.py": "import functools\nimport cli\n\nrun = functools.cache(\n    cli.run\n)\n",
        "other.py": "import cli\n\nrun = cli.run()\nprint(run)\n",
        "user.py": "from old import run\n\nrun()\n",
    }
    async with project(root, files, server) as agent:
        _, possible, _ = await references(agent, "run", file_path="cli.py")
        assert possible == dict.fromkeys(["user.py:1", "user.py:3"], "through a variable that is made from it")
        await agent.call("rename_symbol", symbol="run", file_path="cli.py", new_name="start")
    assert (root / "user.py").read_text() == files["user.py"]


@PYTHON
async def test_a_base_that_is_a_value_has_its_type_or_may_be_any_class(root, server):
    code = """
        class Till:
            def ring(self): ...
        def typed(base: type[Till]):
            class Loud(base):
                def ring(self): ...
        def untyped(shop):
            class Odd(shop.base):
                def ring(self): ...
        import absent
        class Bell(dict, absent.Model):
            def ring(self): ...
        """
    async with project(root, {"till.py": code}, server) as agent:
        sure, possible, _ = await references(agent, "Till.ring")
    assert (sure, possible) == (["till.py:2", "till.py:5"], {"till.py:8": "`Odd` may stand for `Till`"})


async def test_a_string_that_imports_the_module_is_a_program(root):
    user = '''
        SCRIPT = """
            import till

            till.ring()
        """
        SHORT = "from till import ring; ring()"
        OTHER = "import bell; bell.ring()"
        ADVICE = "Do not import till only to ring it."
        '''
    async with project(root, TILL | {"test_till.py": user}) as agent:
        _, possible, _ = await references(agent, "ring")
        assert possible == dict.fromkeys(["test_till.py:4", "test_till.py:6"], "in a string that is a program")
        with pytest.raises(GatewayError, match="in a string that is a program"):
            await agent.call("move_symbol", symbol="ring", new_path="bell.py")
