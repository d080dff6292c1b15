"""edit_symbol where strings, comments, attributes and lists make a definition's edges hard to see.

A case is a call, then the piece of the file that it changes and what that becomes, or else the words of its refusal.
"""

import pytest

from gateway.api import GatewayError
from gateway.testing import write_files
from plugins.lsp_bridge.tests.projects import project

SHARES = "shares a line or a statement"


async def check(agent, path, cases):
    """Each case starts from the same file."""
    before = path.read_bytes().decode()
    ending = "\r\n" if "\r\n" in before else "\n"
    for action, symbol, text, *outcome in cases:
        call = {"file_path": str(path), "action": action, "symbol": symbol, "text": text}
        if len(outcome) == 1:
            with pytest.raises(GatewayError, match=f"nothing was written: .*{outcome[0]}.*; edit it as text"):
                await agent.call("edit_symbol", **call)
            assert path.read_bytes().decode() == before
            continue
        old, new = (each.replace("\n", ending) for each in outcome)
        assert before.count(old) == 1, old
        await agent.call("edit_symbol", **call)
        assert path.read_bytes().decode() == before.replace(old, new), call
        path.write_bytes(before.encode())


GO = """package a

import _ "embed"

var W, H int

//go:embed a.txt
var Data string

type Point struct {
	X, Y int
	Name string `json:"name"` // The name,
	// Size is next.
	Size int
}

var Usage = `
// Not a comment.`
var Next = 1

//go:generate true

// Hot is hot.
//
//go:noinline
func Hot() int { return 1 }
"""


async def test_go(tmp_path):
    raw = "func Hot() string {\n\tif W == '`' {\n\t\treturn `a\n        b`\n\t}\n\treturn \"\"\n}"
    hot = "func Hot() int { return 1 }"
    async with project(tmp_path, {"go.mod": "module a\n\ngo 1.21\n", "a.txt": "", "a.go": GO}, "gopls") as agent:
        await check(agent, tmp_path / "a.go", [
            ("replace", "Hot", raw.replace("\t", "    "), hot, raw),
            ("replace", "Hot", f"// Hot is warm.\n{hot}", "is hot.\n//\n", "is warm.\n"),
            ("replace", "Hot", f"//go:nosplit\n{hot}", "noinline", "nosplit"),
            ("replace", "Data", "// Data is read.\nvar Data string", "//go:embed", "// Data is read.\n//go:embed"),
            ("delete", "Hot", "", f"\n// Hot is hot.\n//\n//go:noinline\n{hot}\n", ""),
            ("delete", "Next", "", "var Next = 1\n\n", ""),
            ("delete", "Point.Size", "", "\t// Size is next.\n\tSize int\n", ""),
            ("delete", "W", "", "declared together with H"),
            ("replace", "Point.Y", "Y int64", "declared together with X"),
            ("insert_after", "W", "var D int", "H int\n", "H int\nvar D int\n"),
        ])  # fmt: skip


TYPESCRIPT = """/// <reference lib="dom" />
export const first = 1;
// @ts-nocheck
export const second = 2;
export const p = 1,
  q = 2,
  r = 3;
export const {
  u,
} = { u: 1 };
export var early = 1
  , late = 2
export enum Way {
  Up,
  Left // Or west.
}
export enum Only {
  One
}
export const settings = {
  port: 80, // The port.
  last: 2
};
export const single = {
  key: 1
};
export interface Shape {
  sides: number
}
declare const D: any;
export class K {
  @D() name: string = "";
  @D("a")
  // Why.
  @D(":)")
  smile() {}
  constructor(
    public one: number,
  ) {}
  help() {}
}
// #region tools
/** A tool. */
export function tool() {}
// #endregion
export function other() {}
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_typescript(tmp_path, ending):
    files = {"tsconfig.json": '{"compilerOptions": {"experimentalDecorators": true}}'}
    nested = "return `a\n${[1].map((x) => `\nb`)}\nc`;"
    smile = '  @D("a")\n  // Why.\n  @D(":)")\n  smile() {}\n'
    async with project(tmp_path, files | {"a.ts": TYPESCRIPT.replace("\n", ending)}, "typescript") as agent:
        await check(agent, tmp_path / "a.ts", [
            ("replace", "K.help", f"help() {{\n  {nested}\n}}", "help() {}", f"help() {{\n    {nested}\n  }}"),
            ("replace", "K.name", "name = 1;", 'name: string = "";', "name = 1;"),
            ("replace", "K.name", "/** A. */\nname = 1;", '@D() name: string = "";', "/** A. */\n  @D() name = 1;"),
            ("replace", "K.name", "@D(1) name = 1;", '@D() name: string = "";', "@D(1) name = 1;"),
            ("replace", "K.smile", "smile(a: 1) {}", "smile()", "smile(a: 1)"),
            ("replace", "K.smile", "/** A. */\nsmile() {}", smile, f"  /** A. */\n{smile}"),
            ("replace", "K.constructor", "constructor() {}", "(\n    public one: number,\n  )", "()"),
            ("delete", "first", "", "export const first = 1;\n", ""),
            ("delete", "second", "", "export const second = 2;\n", ""),
            ("delete", "tool", "", "/** A tool. */\nexport function tool() {}\n", ""),
            ("delete", "other", "", "export function other() {}\n", ""),
            *[("delete", name, "", "declared together with") for name in ("p", "q", "r", "early", "late")],
            ("delete", "u", "", SHARES),
            ("insert_after", "p", "const o = 0;", "r = 3;\n", "r = 3;\n\nconst o = 0;\n"),
            ("replace", "settings.port", "port: 81 // New.", "80, // The port.", "81, // New."),
            ("replace", "settings.port", "port: 81, // New.", "80, // The port.", "81, // New."),
            ("replace", "settings.port", 'port: "//"', "80, // The port.", '"//",'),
            ("insert_after", "settings.last", "more: 3", "last: 2\n", "last: 2,\n  more: 3\n"),
            ("insert_before", "settings.last", "more: 3", "  last", "  more: 3,\n  last"),
            ("insert_after", "single.key", "more: 3", "key: 1\n", "key: 1,\n  more: 3\n"),
            ("insert_after", "Way.Left", "Right", "Left // Or west.\n", "Left, // Or west.\n  Right\n"),
            ("insert_after", "Only.One", "Two", "One\n", "One,\n  Two\n"),
            ("insert_after", "Shape.sides", "area: 1", "sides: number\n", "sides: number\n  area: 1\n"),
            ("insert_after", "K.help", "more() {}", "help() {}\n", "help() {}\n  more() {}\n"),
        ])  # fmt: skip


RUST = """//! The crate.
pub const FIRST: i32 = 1; // About the first.
pub const SECOND: i32 = 2;

#[derive(Debug)]
/// A point.
#[repr(C)]
pub struct Point {
    pub x: i32
}

pub struct S;

impl S {
    #[inline] pub fn quick() -> i32 { 1 }

    #[must_use = "see 1) above"]
    pub fn usage() -> &'static str { "" }
}
"""


async def test_rust(tmp_path):
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": RUST}
    point, strings = "pub struct Point {\n    pub x: i32\n}", ['"a\n  b"', 'r#"a "\nb"#']
    async with project(tmp_path, files, "rust-analyzer") as agent:
        await check(agent, tmp_path / "src/lib.rs", [
            *[
                ("replace", "S.usage", f"pub fn usage() -> &'static str {{\n    {each}\n}}",
                 '{ "" }', f"{{\n        {each}\n    }}")
                for each in strings
            ],
            ("replace", "S.quick", "pub fn quick() -> i32 { 2 }", "{ 1 }", "{ 2 }"),
            ("replace", "Point", f"/// New.\n{point}", "#[derive(Debug)]\n/// A point.", "/// New.\n#[derive(Debug)]"),
            ("replace", "Point", f"#[derive(Clone)]\n{point}",
             "#[derive(Debug)]\n/// A point.\n#[repr(C)]", "/// A point.\n#[derive(Clone)]"),
            ("insert_after", "Point.x", "pub y: i32", "x: i32\n", "x: i32,\n    pub y: i32\n"),
            ("delete", "FIRST", "", "pub const FIRST: i32 = 1; // About the first.\n", ""),
            ("replace", "SECOND", "/// Two.\npub const SECOND: i32 = 2;", "pub const SE", "/// Two.\npub const SE"),
        ])  # fmt: skip


C = """typedef struct {
    int x, y;
    int a; // About a,
           // and more.
    int b;
} Point;
typedef struct node {
    int value;
} Node;
struct Options {
    int verbose;
} options;
struct Unknown *pointer;
int *low,
    *high;
enum Colour {
    RED,   /* Warm,
              and loud. */
    GREEN
};
int flag; /* A flag that
             spans lines. */
/* a */ int tagged = 1;
int next = 2;
int left; /* and */ int right;
__attribute__((constructor))
static void boot(void) {}
/* One paragraph.

   Another. */
static int debug(void) { return 1; }
int use(void) {
#ifdef DEBUG
    return debug();
#endif
    return 0;
}
"""


async def test_c(tmp_path):
    flag = "int flag; /* A flag that\n             spans lines. */\n"
    about_a = "    int a; // About a,\n           // and more.\n"
    async with project(tmp_path, {"compile_flags.txt": "-w\n", "a.c": C}, "clangd") as agent:
        await check(agent, tmp_path / "a.c", [
            ("delete", "y", "", "declared together with x"),
            ("delete", "options", "", "declared together with Options"),
            ("replace", "options", "struct Options options;", "declared together with Options"),
            ("delete", "high", "", "declared together with low"),
            ("insert_after", "low", "int middle;", SHARES),
            ("delete", "left", "", SHARES),
            ("delete", "Node", "", "declared together with node"),
            ("replace", "Node", "typedef struct node {\n    long value;\n} Node;", "int value", "long value"),
            ("replace", "Point", "typedef int Point;", C[: C.index("Point")], "typedef int "),
            ("delete", "pointer", "", "struct Unknown *pointer;\n", ""),
            ("delete", "a", "", about_a, ""),
            ("delete", "b", "", "    int b;\n", ""),
            ("insert_after", "a", "int c;", about_a, f"{about_a}    int c;\n"),
            ("delete", "flag", "", flag, ""),
            ("insert_after", "flag", "int added;", flag, f"{flag}int added;\n"),
            ("delete", "next", "", "int next = 2;\n", ""),
            ("replace", "tagged", "int tagged = 3;", "tagged = 1", "tagged = 3"),
            ("delete", "GREEN", "", "    GREEN\n", ""),
            ("insert_after", "GREEN", "BLUE", "GREEN\n", "GREEN,\n    BLUE\n"),
            ("replace", "boot", "static void boot() {}", "boot(void)", "boot()"),
        ])  # fmt: skip
        shown = await agent.call("find_symbol", query="debug", include_body=True)
        assert "\n/* One paragraph.\n\n   Another. */\nstatic int debug(void) { return 1; }\n" in shown
        with pytest.raises(GatewayError, match=r"debug may have 1 use:\na\.c:34:12: return debug\(\); \(possible: "):
            await agent.call("edit_symbol", symbol="debug", action="delete")
        answer = await agent.call("edit_symbol", symbol="debug", action="delete", force=True)
        assert answer.endswith("a.c:30:12: return debug();\n`debug` still stands in 1 place")
        write_files(tmp_path, {"notes.txt": "next\n" * 11})
        answer = await agent.call("edit_symbol", symbol="next", action="delete")
        assert answer.endswith("checked\n`next` still stands in 11 places")


TWO = "template <typename T,\n          typename U = decltype(T() > 1)>\nint two(T) { return 2; }\n"
ONE = "template <typename T>\n  requires (sizeof(T) > 1) &&\n    Small<T>\n[[nodiscard]] int one(T) { return 1; }\n"
CPP = f"""template <typename T> concept Small = true;
{TWO}{ONE}template <int N, bool = N < 3>
int unclear() {{ return 0; }}
//! For Qt.
int documented();
struct W {{
    [[nodiscard]] int size() const {{ return 1; }}
}};
"""


async def test_cpp(tmp_path):
    raw, plain = 'auto size() {\n    return R"x(a)"\nb)x";\n}', "template <class V>\n"
    async with project(tmp_path, {"compile_flags.txt": "-std=c++20\n", "a.cpp": CPP}, "clangd") as agent:
        await check(agent, tmp_path / "a.cpp", [
            ("delete", "two", "", TWO, ""),
            ("delete", "one", "", ONE, ""),
            ("replace", "two", "int two(T) { return 3; }", "return 2", "return 3"),
            ("replace", "two", f"{plain}int two(V);", TWO, f"{plain}int two(V);\n"),
            ("replace", "one", f"{plain}int one(V);", ONE, f"{plain}[[nodiscard]] int one(V);\n"),
            ("replace", "one", "[[deprecated]] int one(T) { return 1; }", "nodiscard]] int o", "deprecated]] int o"),
            ("insert_before", "one", "int zero;", ONE, f"int zero;\n{ONE}"),
            ("delete", "unclear", "", "may begin further up"),
            ("delete", "documented", "", "//! For Qt.\nint documented();\n", ""),
            ("replace", "W.size", raw,
             "int size() const { return 1; }", 'auto size() {\n        return R"x(a)"\nb)x";\n    }'),
        ])  # fmt: skip


async def test_json(tmp_path):
    async with project(tmp_path, {"a.json": '{\n  "a": {\n    "b": 1\n  },\n  "c": 2\n}\n'}, "json") as agent:
        await check(agent, tmp_path / "a.json", [
            ("insert_after", "b", '"d": 3', "1\n", '1,\n    "d": 3\n'),
            ("insert_before", "c", '"d": 3', '  "c"', '  "d": 3,\n  "c"'),
            ("replace", "a", '"a": 1', '{\n    "b": 1\n  }', "1"),
        ])  # fmt: skip


async def test_javascripts_class_values_and_exports(tmp_path):
    code = "const Anon = class {\n  only() {}\n};\nmodule.exports = {\n  Anon,\n};\n"
    async with project(tmp_path, {"a.js": code}, "typescript") as agent:
        cases = [
            ("insert_after", "only", "other() {}", "  only() {}\n", "  only() {}\n  other() {}\n"),
            ("insert_before", "only", "other() {}", "  only() {}\n", "  other() {}\n  only() {}\n"),
        ]
        await check(agent, tmp_path / "a.js", cases)
        new = "module.exports = { Anon };"
        await agent.call("edit_symbol", file_path="a.js", line=4, column=1, action="replace", text=new)
    assert (tmp_path / "a.js").read_text() == f"{code.partition('module')[0]}{new}\n"
