"""Runs the docs' examples of new languages and servers, and holds a user's description to clear errors."""

import re
import tomllib

import pytest

from gateway.api import GatewayError, Language, Tool, ToolResult, UsageError, Workspace, hookimpl
from gateway.daemon import config, servers
from gateway.testing import open_gateway, write_files
from tests.kit.packages import install
from tests.kit.pages import blocks
from tests.support import McpProcess, cli, program

PAGES = ("docs/extending.md", "docs/language-keys.md", "docs/adapters.md")
EXAMPLES = {re.match(r"# (\w+)", each)[1]: each for page in PAGES for each in blocks(page, "python")}
SERVER, LANGUAGE, *OTHER_SETTINGS = (each for page in PAGES for each in blocks(page, "toml"))
KSH = {
    "lib.ksh": '# Sums.\ntotal() {\n  echo "$1"\n}\n\n# Unused, unlike total.\nspare() {\n  echo "no total"\n}\n',
    "main.ksh": ". ./lib.ksh\ntotal 1 # spare\n",
}


def references_and_a_safe_delete(root, *options):
    program("bash-language-server")
    write_files(root, KSH)
    with McpProcess("serve", *options, cwd=root) as agent:
        agent.initialize()
        found = agent.call("find_references", symbol="total").splitlines()
        assert found[:2] == ["lib.ksh:2:1: total() {", "main.ksh:2:1: total 1 # spare"]
        assert found[2].startswith("2 references in 2 files") and "possible" not in found[2]
        assert "nothing was written: total still has 1 use" in agent.call(
            "edit_symbol", symbol="total", action="delete"
        )
        assert agent.call("edit_symbol", symbol="spare", action="delete").startswith("deleted spare")
    assert (root / "lib.ksh").read_text() == '# Sums.\ntotal() {\n  echo "$1"\n}\n'


def test_every_example_is_run_here():
    assert EXAMPLES.keys() == {"gateway_ksh", "gateway_remarks"}


@pytest.mark.parametrize("example", OTHER_SETTINGS)
def test_the_settings_of_the_reference_pages_load(tmp_path, example):
    settings = tomllib.loads(example)
    choices = servers.chooser(config.typed(settings, config.Config), [])(tmp_path)
    assert settings.get("servers", {}).keys() <= choices.servers.keys()
    assert settings.get("languages", {}).keys() <= choices.languages.keys()


def test_a_server_from_the_configuration(tmp_path):
    write_files(tmp_path, {"rules.bzl": "def total(): pass\n", "gateway.toml": SERVER})
    found = cli("call", "find_definition", "symbol=total", "--config", "gateway.toml", cwd=tmp_path)
    assert found.stdout == "rules.bzl:1:5: def total(): pass\n1 definition\n"


def test_a_language_from_the_configuration(tmp_path):
    (tmp_path / "gateway.toml").write_text(LANGUAGE)
    references_and_a_safe_delete(tmp_path / "project", "--config", tmp_path / "gateway.toml")


def test_a_language_and_a_server_with_an_adapter_from_an_outside_plugin(tmp_path, monkeypatch):
    install(tmp_path / "site", monkeypatch, "ksh", EXAMPLES["gateway_ksh"])
    references_and_a_safe_delete(tmp_path / "project")


def test_a_tool(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "remarks", EXAMPLES["gateway_remarks"])
    write_files(tmp_path, {"a.py": "# One.\na = '# None.'\nb = 1  # Two.\n", "a.unheard": "# One.\n"})
    assert cli("call", "count_comment_lines", "file_path=a.py", cwd=tmp_path).stdout == "2 lines\n"
    unknown = cli("call", "count_comment_lines", "file_path=a.unheard", cwd=tmp_path)
    assert (unknown.returncode, unknown.stdout) == (3, "incomplete: the comments of plaintext are not known\n0 lines\n")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("text", ["incomplete: one; two\ntext"]),
        ("incomplete: its own words", ["incomplete: its own words"]),
        ([1], ["incomplete: one; two\n[\n  1\n]"]),
        (ToolResult([{"type": "image", "data": "", "mimeType": "image/png"}]), ["incomplete: one; two", None]),
        (ToolResult([{"type": "text", "text": "failed"}], is_error=True), ["failed"]),
    ],
)
async def test_the_core_writes_the_caveats_of_any_tool(tmp_path, value, expected):
    async def tool(workspace: Workspace):
        workspace.caveats += ["one", "two", "one"]
        return value

    class Plugin:
        @hookimpl
        def gateway_tools(self):
            return [Tool(tool)]

    async with open_gateway(tmp_path, Plugin()) as agent:
        answer = await agent.result("tool", {})
    assert [block.get("text") for block in answer.result["content"]] == expected


def choices(text, root):
    return servers.chooser(config.typed(tomllib.loads(text), config.Config), [])(root)


def test_a_known_language_changes_only_in_the_keys_given(tmp_path):
    changed = choices('[languages.python]\nfiles = ["py", "*.PYW"]\nservers = ["ty"]', tmp_path)
    assert changed.languages.of("a.pyw").empty_block == "pass" and changed.languages.of("a.pyi").name == "plaintext"
    assert [name for name, server in changed.servers.items() if server.takes("a.pyw")] == ["ty"]
    assert not changed.servers["pyright"].takes("a.py")


def test_a_server_gives_a_language_only_to_files_that_have_none(tmp_path):
    languages = choices(
        'servers.x = { command = ["x"], extensions = ["py", "foo"], language_id = "go" }', tmp_path
    ).languages
    assert [languages.of(name).name for name in ("a.py", "a.foo")] == ["python", "go"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("languages.a.file = []", "unknown key languages.a.file; the nearest is languages.a.files"),
        ("languages.a.comments.lines = []", "unknown key languages.a.comments.lines"),
        ('languages.a.files = ".a"', "Expected `array`, got `str` - at `languages.a.files`"),
        ('languages.a.servers = ["b"]', r"names the server b: add it as \[servers.b\]"),
        ('languages.a.like = "b"\nlanguages.b.like = "a"', "cannot be like"),
        ('languages.a.like = "pyhton"', "cannot be like pyhton"),
        ('languages.a.used_by = ["pyhton"]', "is used_by pyhton, which is not known"),
        ('languages.a.imports = "("', r"\[languages.a\] imports is not a regular expression"),
        ('languages.a.imports = "use"', "needs a group"),
        ('languages.a.comments.line = [""]', "cannot hold an empty string"),
        ('languages.a.modules = "nowhere:A"', "cannot import nowhere:A"),
        ('languages.a.grammar = { module = "b", query = "c.scm" }', "an absolute path"),
        ('servers.ty.adapter = "os:getcwd"', "os:getcwd is not a subclass of Adapter"),
    ],
)
def test_a_wrong_description_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        choices(text, tmp_path)


async def test_a_plugin_with_a_wrong_language_is_withdrawn(tmp_path):
    class Plugin:
        @hookimpl
        def gateway_languages(self):
            return [Language(name="a", servers=["nowhere"])]

    with pytest.raises(GatewayError, match="plugin Plugin: the language a names the server nowhere"):
        async with open_gateway(tmp_path, Plugin()):
            pass
