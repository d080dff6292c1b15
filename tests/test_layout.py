"""The rules of the code's layout, as docs/architecture.md states them."""

import ast
import functools
import graphlib
import re
import subprocess
import sys
import tomllib

import pytest

import gateway.api
from gateway.languages.catalogue import catalogue
from gateway.testing import open_gateway
from tests.support import REPOSITORY

PLUGINS = sorted(path.name for path in (REPOSITORY / "plugins").iterdir())
SOURCES = {
    ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
    for top, pattern in [
        (REPOSITORY, "gateway/**/*.py"),
        *((each, "**/*.py") for each in REPOSITORY.glob("plugins/*/src")),
    ]
    for path in top.glob(pattern)
}
# The gateway's own formats, and words that mean something else where they stand.
NOT_ABOUT_A_PROJECTS_LANGUAGES = {".json", ".toml", "json", "python", "r"}


@functools.cache
def parsed(name):
    return ast.parse(SOURCES[name].read_text())


def modules(*packages, but=()):
    chosen = [name for name in SOURCES if f"{name}.".startswith(tuple(f"{each}." for each in packages))]
    return {name: parsed(name) for name in chosen if not name.startswith(but)}


def strings(tree):
    """All but the docstrings."""
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in docstrings)
    return {node.value for node in constants if isinstance(node.value, str)}


def imported(tree):
    """Also within functions, and under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


def test_only_gateway_languages_names_an_extension_a_language_or_a_server():
    known = catalogue()
    names = {*known.servers, *known.languages, *known.languages.by_file}
    found = {}
    for module, tree in modules("gateway", "gateway_lsp_bridge", but=("gateway.languages",)).items():
        allowed = (
            () if module.startswith(("gateway_", "gateway.syntax", "gateway.lsp")) else NOT_ABOUT_A_PROJECTS_LANGUAGES
        )
        found[module] = strings(tree).intersection(names).difference(allowed, ["markdown"])  # That is also LSP's word.
    assert {module: words for module, words in found.items() if words} == {}


def test_only_gateway_syntax_finds_comments_and_strings():
    marks = re.compile(r"""/\\\*|\\\*/|"\{3\}|\[\^\\?["'`]\\\\|(?<![:\w])//[.\[]""")
    users = modules("gateway.lsp", "gateway.languages", "gateway_lsp_bridge")
    assert [(name, text) for name, tree in users.items() for text in strings(tree) if marks.search(text)] == []
    parsers = {name for name, tree in modules("gateway", *(f"gateway_{each}" for each in PLUGINS)).items()
               if any(module.startswith("tree_sitter") for module, _ in imported(tree))}  # fmt: skip
    assert parsers == {"gateway.syntax.grammar", "gateway.syntax.parser"}


def test_there_is_no_import_cycle():
    graph = {
        name: {
            next((each for each in (f"{module}.{member}", module) if each in SOURCES), None)
            for module, member in imported(tree)
        }
        - {None, name}
        for name, tree in modules("gateway", *(f"gateway_{each}" for each in PLUGINS)).items()
    }
    assert "gateway.lsp.calls.server" in graph["gateway.lsp.calls.workspace"]
    graphlib.TopologicalSorter(graph).prepare()


def test_sveltes_adapter_uses_only_public_names():
    (tree,) = modules("gateway.languages.svelte.server").values()
    ours = {member for module, member in imported(tree) if module.startswith("gateway")}
    assert "Adapter" in ours and ours <= set(gateway.api.__all__)
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr.startswith("_")]


@pytest.mark.parametrize("plugin", PLUGINS)
async def test_each_tool_has_a_file_and_a_test_file_of_its_name(tmp_path, plugin):
    async with open_gateway(tmp_path, plugin) as agent:
        await agent.request("tools/list")
        tools = [entry for entry in agent._gateway.registry.tools.values() if entry.offer.listed]
    assert tools
    for tool in tools:
        assert tool.offer.function.__module__ == f"gateway_{plugin}.tools.{tool.name}"
        assert "def test_" in (REPOSITORY / f"plugins/{plugin}/tests/tools/test_{tool.name}.py").read_text()


def test_a_gateway_starts_without_a_grammar_or_an_adapter():
    code = "import sys, gateway.daemon.core, gateway_lsp_bridge; gateway.daemon.core.catalogue(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("tree_sitter", "gateway.languages."))] == [
        "gateway.languages.catalogue"
    ]


def test_the_code_map_names_every_file_and_folder_of_the_layers_and_plugins():
    page = (REPOSITORY / "docs/architecture.md").read_text().partition("## The code map")[2]
    named = {part for code in re.findall(r"`([^`]+)`", page) for part in re.findall(r"\w+", code)}
    deep = ("gateway.lsp.process", "gateway.lsp.freshness", "gateway.lsp.calls")
    packages = ("gateway", "gateway.syntax", "gateway.lsp", *deep, *(f"gateway_{each}" for each in PLUGINS))
    parts = {name.rpartition(".")[2] for name in SOURCES if name.rpartition(".")[0] in packages}
    assert parts - named - {"__main__"} == set()


def possessive_groups(text):
    """The offsets of the groups that open with `(?:` and are repeated possessively."""
    for start in re.finditer(r"\(\?:", text):
        depth = 0
        for token in re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|[()]").finditer(text, start.start()):
            depth += (token[0] == "(") - (token[0] == ")")
            if depth == 0:
                if re.compile(r"(?:[*+?]|\{[\d,]+\})\+").match(text, token.end()):
                    yield start.start()
                break


def test_a_group_that_is_repeated_possessively_is_atomic():
    r"""Debian 12's Python 3.11.2 matches `(?:\w++\s)*+\(` at the start of "dict(". It gets `(?>\w++\s)*+\(` right."""

    def texts(value):
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
        return [str(value)] if members is None else [text for each in members for text in texts(each)]

    assert list(possessive_groups(r"(?:a(?:[)]|\))++)*(?>b)*+")) == [4]
    files = {path: path.read_text() for path in SOURCES.values()}
    files |= {path: tomllib.loads(path.read_text()) for path in REPOSITORY.glob("gateway/**/*.toml")}
    assert [path for path, value in files.items() for text in texts(value) if list(possessive_groups(text))] == []
