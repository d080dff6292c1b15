"""Fitting code to the place where it goes."""

import pytest

from gateway.languages.catalogue import catalogue
from gateway_lsp_bridge.editing.indentation import fitted, inside_strings


def moved(name, code, indent):
    language, lines = catalogue().languages[name], code.split("\n")
    verbatim = inside_strings(language.read(code), 0, lines)
    return "\n".join(fitted(lines, indent, verbatim, tabs="\t" in indent, has_braces=not language.empty_block))


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("rust", "fn f<'a>(x: &'a str) {\n>g('\"', \"a\n=b\");\n>}"),
        ("cpp", 'f(1\'000, u8R"(a\n=b)");\n>c'),
        ("typescript", "f(/[/`]/, '`', a / 2, `${{ a: '}' }.a}\\`\n=b`);\n>c"),
        ("shellscript", "cat <<'END' # don't\n=a\n=END\n>echo $# \\' 'a\n=b'\n>c"),
        ("python", 'def f():  # `\n>    """Moves\n>    along."""\n>    g(\'"""\', """a\n=b""")\n>    c'),
    ],
)
def test_lines_within_strings_stay_and_the_others_move(name, code):
    """After the first, a line is marked `=` if it stays and `>` if it moves."""
    expected = "   " + code.replace("\n=", "\n").replace("\n>", "\n   ")
    assert moved(name, code.replace("\n=", "\n").replace("\n>", "\n"), "   ") == expected


@pytest.mark.parametrize(
    ("name", "indent", "code"),
    [
        ("python", "    ", "def f(self):\n    return {\n        1: 2,\n    }"),
        ("typescript", "\t", "/**\n * Doc.\n */\nm(a,\n  b) {\n\treturn 1;\n}"),
    ],
)
def test_code_in_the_files_own_style_is_only_moved(name, indent, code):
    assert moved(name, code, indent) == indent + code.replace("\n", f"\n{indent}")
