"""Configuration files: ours and other bridges'."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from gateway.api import UsageError
from gateway.daemon import config, servers
from gateway.testing import write_files
from tests.support import REPOSITORY, cli, program

SAMPLE = 'use = ["ty"]\n\n[servers.mine]\ncommand = ["my-server"]\nextensions = ["foo"]\n'
CCLSP = {"extensions": ["py"], "command": ["ty", "server"], "rootDir": "."}
MCPLS = (
    '[[lsp_servers]]\nlanguage_id = "python"\ncommand = "ty"\nargs = ["server"]\nfile_patterns = ["**/*.{py,pyi}"]\n'
)
SAMPLES = {"gateway.toml": SAMPLE, "cclsp.json": json.dumps(CCLSP, indent=2) + "\n", "mcpls.toml": MCPLS}


def load(tmp_path, content, name="gateway.toml"):
    write_files(tmp_path, {name: content})
    loaded = config.load(tmp_path / name)
    return servers.chooser(loaded, [])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_as_people_save_it(tmp_path, name):
    text = SAMPLES[name]
    clean = load(tmp_path, text, name)(tmp_path)
    assert clean.own
    for saved in (text.replace("\n", "\r\n"), "\ufeff" + text, f"\r\n\n{text}\n\n", text.strip()):
        assert load(tmp_path, saved, name)(tmp_path) == load(tmp_path, saved, name.upper())(tmp_path) == clean


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cclsp.json", '{\n"servers": [],\n}', r"cclsp\.json: .* line [23] column"),
        ("cclsp.json", '{"servers": [{"Command": []}]}', r"missing required field `extensions` - at `\$.servers\[0\]`"),
        ("mcpls.toml", '[[lsp_servers]]\ncommand = "ty"', r"field `language_id` - at `\$.lsp_servers\[0\]`"),
    ],
)
def test_a_mistake_in_another_bridges_file_is_placed(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, content, name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("plugin_s = []", "unknown key plugin_s; the nearest is plugins"),
        ("USE = []", "the nearest is use"),
        (
            '[projects."/a".servers.x]\ncomand = []',
            "unknown key projects./a.servers.x.comand; the nearest is .*command",
        ),
        ('watcher = "poll"', "watcher is one of auto, .*stat.*; not 'poll'"),
        ('use = "ty"', "Expected `array`, got `str` - at `use`"),
        ('use = ["pyrigth"]', "did you mean pyright"),
        ("[servers.new]\nsettings = {}", "needs both command and extensions"),
        ('[servers.ty]\nready_log = "("', "not a regular expression"),
        ("use = [", r"gateway\.toml: "),
        ("use = []".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, content)


def test_a_watcher_that_cannot_work_here_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchfiles", None)
    with pytest.raises(UsageError, match=r"gateway\.toml: watcher = .*pip install watchfiles"):
        load(tmp_path, 'watcher = "watchfiles"')
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(UsageError, match="on Linux alone"):
        load(tmp_path, 'watcher = "inotify"')


def test_a_choice_of_words_in_any_letter_case():
    loaded = config.typed({"log_level": "INFO", "servers": {"ty": {"diagnostics": "Pull"}}}, config.Config)
    assert (loaded.log_level, loaded.servers["ty"].diagnostics) == ("info", "pull")


def test_a_tilde_that_no_shell_has_expanded(tmp_path):
    (tmp_path / "mine.toml").write_text('plugins = []\n[projects."~nobody-of-this-name/shop"]')
    env = os.environ | {"HOME": str(tmp_path)}
    assert cli("tools", "--json", "--config=~/mine.toml", env=env).stdout == "[]\n"
    assert f'"{tmp_path}/mine.toml"' in cli("setup", "cursor", "--config=~/mine.toml", env=env).stdout


def test_a_plugins_section_is_typed_and_the_users_file_is_found(tmp_path):
    Path(os.environ["GATEWAY_HOME"], "gateway.toml").write_text('[plugin.lsp_bridge]\nformt = "text"')
    result = cli("tools", cwd=tmp_path)
    assert result.returncode == 2 and "the nearest is plugin.lsp_bridge.format" in result.stderr


def test_a_project_has_its_own_servers(tmp_path):
    project = f'[projects."{tmp_path}/shop"]\nuse = ["pyright"]\nservers.mine.settings.a = 1\n'
    choices = load(tmp_path, SAMPLE + project)
    inside, outside = choices(tmp_path / "shop/sub"), choices(tmp_path / "shopping")
    assert (inside.use, inside.servers["mine"].settings) == (["pyright"], {"a": 1})
    assert (outside.use, outside.servers["mine"].settings) == (["ty"], {})


@pytest.mark.parametrize("extension", ["foo", ".foo", "*.foo", "FOO"])
def test_an_extension_in_any_spelling(tmp_path, extension):
    server = load(tmp_path, SAMPLE.replace('"foo"', f'"{extension}"'))(tmp_path).servers["mine"]
    assert server.language_of("a.foo") == server.language_of("A.FOO") == "foo"


def test_the_example_is_valid_and_shows_every_key(tmp_path):
    example = re.sub(r"(?m)^# ?(?=[\w.]+ = |\[)", "", (REPOSITORY / "conf/gateway.toml").read_text())
    assert "mine" in load(tmp_path, example)(tmp_path).servers
    for key in {*config.Config.__struct_fields__, *config.ServerConfig.__struct_fields__}:
        assert re.search(rf"(?m)^({key} = |\[{key}\.)", example), key


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cclsp.json", json.dumps(CCLSP)),
        ("CCLSP.JSON", "\ufeff" + json.dumps({"servers": [CCLSP]})),
        ("mcpls.toml", MCPLS),
    ],
)
def test_other_bridges_files_choose_the_server(tmp_path, name, content):
    program("pyright-langserver")  # Which would be chosen otherwise.
    write_files(tmp_path, {name: content, "a.py": "x: int = ''\n"})
    assert (
        "[ty invalid-assignment]"
        in cli("call", "get_diagnostics", "file_path=a.py", "--config", name, cwd=tmp_path).stdout
    )
