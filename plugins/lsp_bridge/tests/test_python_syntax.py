"""A file that is parsed a part at a time gives the nodes that parsing it whole does."""

import ast
import inspect

import pytest

from gateway.api import Text
from gateway_lsp_bridge import python_syntax

TRICKY = '''import a
@first(
x=1,
)
@second
class Shop:
    query = """
def not_code():
    pass
"""
    def total(self): ...
try:
    import b
except ImportError:
    def b(): ...
else:
    c = 1 + \\
d
def last(): ...'''


def described(nodes):
    return sorted((node.lineno, node.end_lineno, ast.dump(node)) for node in nodes if isinstance(node, ast.stmt))


@pytest.mark.parametrize("source", [TRICKY, TRICKY.replace("\n", "\r\n"), inspect.getsource(python_syntax)])
def test_parts_agree_with_the_whole(source, monkeypatch):
    monkeypatch.setattr(python_syntax, "_LINES_AT_A_TIME", 1)
    whole, text = described(ast.walk(ast.parse(source))), Text(source)
    assert described(python_syntax.nodes(text)) == whole
    for statement in whole:
        assert statement in described(ast.walk(python_syntax.around(text, statement[0] - 1)))


def test_a_syntax_error_far_away_is_only_in_the_whole():
    text = Text("def (\n" + "a = 1\n" * 50)
    assert 2 <= len(python_syntax.around(text, 40).body) < 10
    with pytest.raises(SyntaxError):
        list(python_syntax.nodes(text))


def test_a_part_that_starts_inside_a_string_is_not_taken_for_code():
    text = Text('A = """\nfirst\nsecond\n"""\ndef wanted(): ...\nB = """\nthird\n"""\n')
    assert "wanted" in [getattr(node, "name", None) for node in python_syntax.around(text, 4).body]
