import json
import os
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api import GatewayError
from gateway.cli.setup import changes
from gateway.cli.setup.agents import AGENTS
from gateway.cli.setup.parts import Wanted
from gateway.cli.setup.splicing import spliced_json
from gateway.languages import jsonc
from gateway.testing import write_files
from tests.support import GATEWAY, McpProcess, cli, program

WANTED = Wanted([GATEWAY], {"GATEWAY_HOME": "/state"}, reading_tools=["find_references", "get_outline"])


def write(client, root, *options):
    return list(changes.write(AGENTS[client], root, Wanted([GATEWAY], WANTED.env, options, WANTED.reading_tools)))


def remove(client, root):
    return list(changes.remove(AGENTS[client], root, WANTED))


def everything(root):
    return {str(path.relative_to(root)): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def main_file(client, root, data):
    (file := AGENTS[client].main_file.path(root)).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return file


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    monkeypatch.setattr("sys.argv", [GATEWAY])


@pytest.mark.parametrize(
    ("client", "file", "key"),
    [
        ("claude-code", ".mcp.json", "mcpServers"),
        ("Claude Desktop", "**/Claude/claude_desktop_config.json", "mcpServers"),
        ("codex", ".codex/config.toml", "mcp_servers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
        ("opencode", "opencode.json", "mcp"),
        ("vscode", ".vscode/mcp.json", "servers"),
    ],
)
def test_each_agents_settings_work_with_no_environment(tmp_path, client, file, key):
    printed = cli("setup", client, "--read-only", cwd=tmp_path).stdout
    assert not [*tmp_path.glob(file)]
    assert cli("setup", client, "--read-only", "--write", cwd=tmp_path).returncode == 0
    assert [each.read_text() for each in tmp_path.glob(file)] == [printed]
    entry = (tomllib.loads if client == "codex" else json.loads)(printed)[key]["gateway"]
    command = entry["command"] if client == "opencode" else [entry["command"], *entry["args"]]
    assert command == [GATEWAY, "mcp", "--read-only"]
    with McpProcess(command=command, env=entry.get("env") or entry["environment"], cwd="/") as agent:
        assert agent.initialize()["serverInfo"]["name"] == "gateway"


JSON = """\
// My servers.
{
\t"inputs": [ "http://a//b", "/* no comment */", 1.50, ],
\t"servers": {
\t\t"other": {"command": "é"} // Keep this, }
\t}, /* And this. */
}"""
TOML = '# Mine.\nmodel = "é"\n\n[mcp_servers.other] # Keep this.\ncommand = "x"'


@pytest.mark.parametrize(("client", "text"), [("vscode", JSON), ("codex", TOML), ("cursor", "{}"), ("cursor", "\n")])
@pytest.mark.parametrize("windows", [False, True])
def test_writing_only_adds(tmp_path, client, text, windows):
    before = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() if windows else text.encode()
    (real := tmp_path / "dotfile").write_bytes(before)
    real.chmod(0o640)
    file = AGENTS[client].main_file.path(tmp_path)
    file.parent.mkdir()
    file.symlink_to(real)
    assert write(client, tmp_path)[0] == f"wrote {file}"
    after = real.read_bytes()
    assert (write(client, tmp_path)[0], real.read_bytes()) == (f"{file} has these settings already", after)
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert after.count(b"\r") == (after.count(b"\n") if b"\r" in before else 0)
    assert (GATEWAY.encode() in after, file.is_symlink(), real.stat().st_mode & 0o777) == (True, True, 0o640)
    remove(client, tmp_path)
    assert (real.read_bytes(), file.is_symlink()) == (before, True)


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "cursor",
            '{"mcpServers": {"gateway": {"command": "/old/gateway", "args": ["mcp", "--a"], "env": {"K": "v"}}}}',
        ),
        ("codex", '[mcp_servers."gateway"]\ncommand = "/old/gateway"\nargs = [\n"mcp", "--a"]\nenv = {K = "v"}\n[z]\n'),
    ],
)
def test_an_earlier_entry_is_updated_and_keeps_what_the_user_added(tmp_path, client, text):
    agent, file = AGENTS[client], main_file(client, tmp_path, text)
    for options, args in (([], ["mcp", "--a"]), (["--b"], ["mcp", "--a", "--b"])):
        write(client, tmp_path, *options)
        entry = agent.main_file.load(file.read_text())[agent.server.key]["gateway"]
        assert (entry["command"], entry["args"], entry["env"]) == (GATEWAY, args, {"K": "v", "GATEWAY_HOME": "/state"})
    assert f"{GATEWAY} hook --a --b" in agent.others[0].path(tmp_path).read_text()
    assert "run this again" in remove(client, tmp_path)[1]
    assert file.read_text() == text
    remove(client, tmp_path)
    assert (file.read_text() if file.exists() else None) == {"cursor": None, "codex": "[z]\n"}[client]


@pytest.mark.parametrize(
    ("client", "data", "words"),
    [
        ("cursor", b'{\n"mcpServers": {', "line 2"),
        ("cursor", b"[]", "should be an object"),
        ("cursor", b'{"mcpServers": []}', "should be an object"),
        ("cursor", b"[" * 100_000, "not valid"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("cursor", b'{"mcpServers": {"gateway": {"command": "docker", "args": ["mcp"]}}}', "does not run"),
        ("codex", b"a = ", "not valid"),
        ("codex", b'mcp_servers = { other = { command = "x" } }', "by hand"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_take_the_entry_stays_as_it_was(tmp_path, client, data, words):
    main_file(client, tmp_path, data)
    before = everything(tmp_path)
    with pytest.raises(GatewayError, match=words):
        write(client, tmp_path)
    assert everything(tmp_path) == before


KEYS = st.text('ab/*",}]\\', max_size=2)
OBJECTS = st.dictionaries(
    KEYS, st.recursive(KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6)
)


@given(OBJECTS, OBJECTS, OBJECTS, st.lists(KEYS), st.lists(KEYS), st.sampled_from([None, 0, 4]))
def test_splicing_json_gives_any_value_and_keeps_the_comments_beside_it(same, old, new, items, others, indent):
    text = json.dumps(same | {"in": old, "list": items}, indent=indent).replace("\n", " // },\n")
    wanted = same | {"in": new, "list": others}
    assert jsonc.loads(spliced := spliced_json(f"/* Mine. */{text}", wanted)) == wanted
    assert spliced.startswith("/* Mine. */") and spliced.count("// },") >= (0 if indent is None else len(same))


def test_neovim_attaches_with_the_printed_settings(tmp_path):
    write_files(tmp_path, {"shop/pyproject.toml": "", "shop/a.py": "a: int = ''\n"})
    (tmp_path / "init.lua").write_text(cli("setup", "neovim", "--server", "ty").stdout)
    wait = "lua vim.wait(90000, function() return #vim.diagnostic.get() > 0 end) io.write(vim.diagnostic.get()[1].code)"
    command = [program("nvim"), "--headless", "-i", "NONE", "-u", "init.lua", "shop/a.py", "-c", wait, "-c", "qa!"]
    assert subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL) == b"invalid-assignment"


def test_helix_and_eglot_get_their_own_names_for_languages():
    servers = ["--server", "typescript", "--server", "ty", "--server", "ruff"]
    helix = tomllib.loads(cli("setup", "helix", *servers).stdout)
    languages = {each["name"]: each["language-servers"] for each in helix["language"]}
    assert (languages["python"], languages["tsx"]) == (["gateway-ty", "gateway-ruff"], ["gateway-typescript"])
    assert helix["language-server"]["gateway-ty"]["args"][-3:] == [GATEWAY, "lsp", "ty"]
    eglot = cli("setup", "eglot", *servers).stdout
    assert ('(tsx-ts-mode :language-id "typescriptreact")' in eglot, eglot.count("(") - eglot.count(")")) == (True, 0)


@pytest.mark.parametrize(
    "arguments", ["notepad", "helix --write", "codex --server tyy --write", "codex --remove --no-hooks"]
)
def test_wrong_usage_writes_nothing(tmp_path, arguments):
    assert (cli("setup", *arguments.split(), cwd=tmp_path).returncode, list(tmp_path.iterdir())) == (2, [])


def test_a_new_option_replaces_only_those_of_its_name(tmp_path):
    old = ["mcp", "--server", "ty", "--read-only", "--server=ruff", "--root", "/shop"]
    text = json.dumps({"mcpServers": {"gateway": {"command": GATEWAY, "args": old}}})
    file = main_file("cursor", tmp_path, text)
    write("cursor", tmp_path, "--server", "gopls")
    merged = json.loads(file.read_text())
    assert merged["mcpServers"]["gateway"]["args"] == ["mcp", "--read-only", "--root", "/shop", "--server", "gopls"]


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "cursor",
            '{"mcpServers": {"gateway": {"command": "gateway", "args": ["mcp"], "env": {"K": "v" /* Why. */}}}}',
        ),
        ("codex", '[mcp_servers.gateway]\ncommand="gateway"\nargs=["mcp"]\n[mcp_servers.gateway.env]\nK="v" # Why.\n'),
    ],
    ids=["json", "toml"],
)
def test_the_users_environment_is_added_to_in_place(tmp_path, client, text):
    agent = AGENTS[client]
    merged = agent.main_file.added(text, WANTED)
    assert agent.main_file.load(merged)[agent.server.key]["gateway"]["env"] == {"K": "v", "GATEWAY_HOME": "/state"}
    assert "Why." in merged


def test_claude_code_gets_hooks_and_may_read_unasked_but_not_write(tmp_path):
    run = cli("setup", "claude-code", "--write", "--server", "ty", cwd=tmp_path)
    assert "trust the folder" in run.stdout
    settings = json.loads((tmp_path / ".claude/settings.json").read_text())
    line = f"env GATEWAY_HOME={os.environ['GATEWAY_HOME']} {GATEWAY} hook --server ty"
    assert settings["hooks"] == {
        event: [{"hooks": [{"type": "command", "command": line, "timeout": seconds}]}]
        for event, seconds in [("SessionStart", 30), ("PostToolBatch", 15), ("Stop", 120)]
    }
    tools = json.loads(cli("tools", "--json").stdout)
    reading = [f"mcp__gateway__{tool['name']}" for tool in tools if tool["annotations"]["readOnlyHint"]]
    assert settings["permissions"] == {"allow": reading}
    assert ("mcp__gateway__find_references" in reading, "mcp__gateway__rename_symbol" in reading) == (True, False)
    assert cli("setup", "claude-code", "--remove", cwd=tmp_path).returncode == 0
    assert everything(tmp_path) == {}


@pytest.mark.parametrize(
    ("client", "file", "events", "handler"),
    [
        ("codex", ".codex/hooks.json", "SessionStart PostToolUse Stop", lambda entry: entry["hooks"][0]),
        ("gemini", ".gemini/settings.json", "SessionStart AfterTool AfterAgent", lambda entry: entry["hooks"][0]),
        ("cursor", ".cursor/hooks.json", "sessionStart postToolUse stop", dict),
        ("vscode", ".github/hooks/gateway.json", "SessionStart PostToolUse Stop", dict),
    ],
)
def test_each_agents_hooks_are_in_its_own_form(tmp_path, client, file, events, handler):
    write(client, tmp_path, "--root", "/a b's")
    settings = json.loads((tmp_path / file).read_text())
    line = f"env GATEWAY_HOME=/state {GATEWAY} hook --root '/a b'\"'\"'s'"
    assert {event: handler(entry) for event, (entry,) in settings["hooks"].items()} == {
        event: {"type": "command", "command": line, "timeout": seconds * (1000 if client == "gemini" else 1)}
        for event, seconds in zip(events.split(), (30, 15, 120), strict=True)
    }
    assert settings.get("version") == (1 if client == "cursor" else None)


def test_codex_shows_the_tools_passes_the_environment_on_and_must_be_told_to_trust(tmp_path):
    assert "until you trust them in /hooks" in cli("setup", "codex", "--write", cwd=tmp_path).stdout
    entry = tomllib.loads((tmp_path / ".codex/config.toml").read_text())["mcp_servers"]["gateway"]
    assert entry["omit_tools_from"] == ["deferred"]
    assert {"VIRTUAL_ENV", "CONDA_PREFIX", "RUSTUP_TOOLCHAIN", "GOFLAGS"} <= set(entry["env_vars"])
    assert "default_tools_approval_mode" not in entry


@pytest.mark.parametrize("client", ["gemini", "opencode", "codex"])
@pytest.mark.parametrize("options", ["--no-hooks", "--plugins=probe"])
def test_no_hooks_are_written_if_unwanted_or_if_no_plugin_serves_them(tmp_path, client, options):
    run = cli("setup", client, "--write", options, cwd=tmp_path)
    assert (run.returncode, "hooks" in run.stdout.replace(str(tmp_path), "")) == (0, False)
    (written,) = filter(None, everything(tmp_path).values())
    assert b'"hooks"' not in written


@pytest.mark.parametrize("client", AGENTS)
@pytest.mark.parametrize("has_receipts", [True, False])
def test_twice_changes_nothing_and_removing_leaves_nothing(tmp_path, client, has_receipts, monkeypatch):
    write(client, tmp_path)
    once = everything(tmp_path)
    assert all(line.endswith("has these settings already") for line in write(client, tmp_path))
    assert everything(tmp_path) == once
    if not has_receipts:  # As in a colleague's clone.
        monkeypatch.setenv("GATEWAY_HOME", f"{os.environ['GATEWAY_HOME']}/another")
    assert all(line.startswith("deleted") for line in remove(client, tmp_path))
    left = everything(tmp_path)
    assert left == {} if has_receipts else not any(left.values())
    assert all(line.endswith("has nothing of ours") for line in remove(client, tmp_path))


USERS = """\
{
  // Mine.
  "permissions": {
    "allow": ["Bash(ls)", "mcp__gateway__get_outline"],
    "deny": []
  },
  "enabledMcpjsonServers": [],
  "hooks": {
    "Stop": [
      {"hooks": [{"type": "command", "command": "echo gateway hook"}]} // Why.
    ]
  }
}
"""


@pytest.mark.parametrize(
    ("client", "file", "text", "mine", "changed"),
    [
        ("claude-code", ".claude/settings.json", USERS, '"deny": []', '"deny": ["Read"]'),
        ("claude-code", ".claude/settings.json", USERS.replace("\n", "\r\n"), "Mine.", "Still mine."),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "a": 1}', '"a": 1', '"a": 2'),
        ("vscode", ".vscode/mcp.json", JSON.replace("}, /*", "} /*"), "1.50", "2.50"),
        ("codex", ".codex/config.toml", f"{TOML}\n", "# Mine.", "# Still mine."),
    ],
    ids=["claude-code", "crlf", "cursor", "vscode", "codex"],
)
def test_removing_keeps_what_the_user_had_and_has_changed_since(tmp_path, client, file, text, mine, changed):
    write_files(tmp_path, {file: text.encode()})
    write(client, tmp_path)
    (path := tmp_path / file).write_bytes(path.read_bytes().replace(mine.encode(), changed.encode()))
    remove(client, tmp_path)
    assert path.read_bytes().decode() == text.replace(mine, changed)


def test_removing_keeps_the_tables_that_codex_has_added(tmp_path):
    write("codex", tmp_path)
    trust = '\n# Trusted.\n[hooks.state."a"]\ntrusted_hash = "b"\n'
    with open(tmp_path / ".codex/config.toml", "a") as file:
        file.write(f'\n[mcp_servers.gateway.tools.rename_file]\napproval_mode = "approve"\n{trust}')
    remove("codex", tmp_path)
    assert (tmp_path / ".codex/config.toml").read_text() == trust


def test_a_hook_from_another_installation_is_updated_in_place(tmp_path):
    mine, old = {"command": "lint"}, {"command": "/old/python -P -m gateway hook", "timeout": 7}
    file = main_file("gemini", tmp_path, json.dumps({"hooks": {"AfterTool": [{"hooks": [old, mine]}]}}))
    write("gemini", tmp_path)
    new = {"command": f"env GATEWAY_HOME=/state {GATEWAY} hook", "timeout": 7}
    assert json.loads(file.read_text())["hooks"]["AfterTool"] == [{"hooks": [new, mine]}]


def test_a_hard_link_stays_one(tmp_path):
    os.link(file := main_file("cursor", tmp_path, "{}"), twin := tmp_path / "dotfile")
    write("cursor", tmp_path)
    assert (file.samefile(twin), GATEWAY in twin.read_text()) == (True, True)
    remove("cursor", tmp_path)
    assert (file.samefile(twin), twin.read_text()) == (True, "{}")


@pytest.mark.parametrize(
    ("client", "file", "text", "mode", "words"),
    [
        ("claude-code", ".claude/settings.json", "{}", 0o444, "settings.json is read-only"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": {}}}', 0o644, "hooks.Stop should be an array"),
        ("claude-code", ".claude", "", 0o644, ".claude should be a folder"),
        ("opencode", ".opencode/plugins/gateway.js", "// Mine.", 0o644, "not one that this command wrote"),
    ],
)
def test_if_one_file_refuses_none_is_written(tmp_path, client, file, text, mode, words):
    write_files(tmp_path, {file: text})
    (tmp_path / file).chmod(mode)
    before = everything(tmp_path)
    with pytest.raises(GatewayError, match=f"nothing was written.*{words}"):
        write(client, tmp_path)
    assert everything(tmp_path) == before
