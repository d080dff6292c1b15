import json
import os
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api import GatewayError
from gateway.cli.setup.agents import AGENTS
from gateway.cli.setup.splicing import load_json, put_json
from gateway.testing import write_files
from tests.support import GATEWAY, McpProcess, cli, program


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
    file = (agent := AGENTS[client]).file(tmp_path)
    file.parent.mkdir()
    file.symlink_to(real)
    assert (agent.write(file, []), agent.write(file, [])) == (True, False)
    after = real.read_bytes()
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert after.count(b"\r") == (after.count(b"\n") if b"\r" in before else 0)
    assert (GATEWAY.encode() in after, file.is_symlink(), real.stat().st_mode & 0o777) == (True, True, 0o640)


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
    agent, load = AGENTS[client], tomllib.loads if client == "codex" else json.loads
    env = {"K": "v", "GATEWAY_HOME": os.environ["GATEWAY_HOME"]}
    for options, args in (([], ["mcp", "--a"]), (["--b"], ["mcp", "--a", "--b"])):
        entry = load(agent.merged(agent.file(tmp_path), text, options))[agent.key]["gateway"]
        assert entry == {"command": GATEWAY, "args": args, "env": env}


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
    file = AGENTS[client].file(tmp_path)
    file.parent.mkdir()
    file.write_bytes(data)
    with pytest.raises(GatewayError, match=words):
        AGENTS[client].write(file, [])
    assert file.read_bytes() == data


KEYS = st.text('ab/*",}\\', max_size=2)
OBJECTS = st.dictionaries(
    KEYS, st.recursive(KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=4)
)


@given(OBJECTS, OBJECTS, KEYS, st.sampled_from([None, 0, 4]))
def test_splicing_json_sets_that_value_alone(outer, inner, key, indent):
    text = json.dumps(outer | {"in": inner}, indent=indent).replace("\n", " // },\n")
    assert load_json(put_json(text, ["in", key], [1])) == outer | {"in": inner | {key: [1]}}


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


@pytest.mark.parametrize("arguments", ["notepad", "helix --write", "codex --server tyy --write"])
def test_wrong_usage_writes_nothing(tmp_path, arguments):
    assert (cli("setup", *arguments.split(), cwd=tmp_path).returncode, list(tmp_path.iterdir())) == (2, [])


def test_a_new_option_replaces_only_those_of_its_name(tmp_path):
    old = ["mcp", "--server", "ty", "--read-only", "--server=ruff", "--root", "/shop"]
    text = json.dumps({"mcpServers": {"gateway": {"command": GATEWAY, "args": old}}})
    merged = json.loads(AGENTS["cursor"].merged(tmp_path / "mcp.json", text, ["--server", "gopls"]))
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
    agent, load = AGENTS[client], tomllib.loads if client == "codex" else load_json
    merged = agent.merged(agent.file(tmp_path), text, [])
    assert load(merged)[agent.key]["gateway"]["env"] == {"K": "v", "GATEWAY_HOME": os.environ["GATEWAY_HOME"]}
    assert "Why." in merged
