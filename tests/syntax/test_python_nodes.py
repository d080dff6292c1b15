"""A file that is parsed a part at a time gives the nodes that parsing it whole does."""

import ast
import inspect

import pytest

from gateway.api import Text
from gateway.languages.python import nodes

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


def described(found):
    return sorted((node.lineno, node.end_lineno, ast.dump(node)) for node in found if isinstance(node, ast.stmt))


@pytest.mark.parametrize("source", [TRICKY, TRICKY.replace("\n", "\r\n"), inspect.getsource(nodes)])
def test_parts_agree_with_the_whole(source, monkeypatch):
    monkeypatch.setattr(nodes, "_LINES_AT_A_TIME", 1)
    whole, text = described(ast.walk(ast.parse(source))), Text(source)
    assert described(nodes.of(text)) == whole


def test_a_syntax_error_is_raised():
    text = Text("def (\n" + "a = 1\n" * 50)
    with pytest.raises(SyntaxError):
        list(nodes.of(text))
