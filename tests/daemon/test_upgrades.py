"""After an upgrade, new clients get the new code and connected ones are handed over. Each build is a real copy."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import trio

from gateway.testing import write_files
from tests.daemon.editing import editing
from tests.daemon.serving import (
    FIXTURES,
    Daemon,
    agent,
    configure,
    daemons,
    events,
    eventually,
    modern,
    text_of,
    tool,
    who,
)
from tests.support import REPOSITORY, cli, commit_all, survivors


class Installation:
    def __init__(self, folder):
        self.package = shutil.copytree(REPOSITORY / "gateway", folder / "gateway")
        self.env = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{FIXTURES}"}
        self._first = (self.package / "__init__.py").read_text()

    def upgrade(self, edition):
        (self.package / "__init__.py").write_text(f"{self._first}edition = {edition!r}\n")

    def call(self, *arguments, **options):
        return cli("call", *arguments, env=self.env, **options)


@pytest.fixture
def installed(tmp_path_factory):
    configure('plugins = ["probe", "lsp_bridge"]')
    return Installation(tmp_path_factory.mktemp("installed"))


def failures(client):
    return [message for message in client.seen if "error" in message or message.get("result", {}).get("isError")]


def test_builds_differ_in_version_by_content_alone(installed):
    def version():
        return cli("--version", env=installed.env).stdout

    assert re.fullmatch(r"gateway \d+\.\d+\.\d+\+[0-9a-f]{8}\n", first := version())
    with agent(env=installed.env) as client:
        pid = who(client)["pid"]
        assert cli("status").stdout.startswith(f"{first.strip()}, pid {pid}")
        (installed.package / "__init__.py").touch()
        assert (version(), json.loads(installed.call("who").stdout)["pid"]) == (first, pid)
        installed.upgrade("second")
        assert version() != first


def test_a_newcomer_gets_the_new_code_at_once_and_a_call_under_way_ends_on_the_old(installed, tmp_path):
    with agent(env=installed.env, stderr=subprocess.PIPE) as client:
        old = who(client)["pid"]
        held = client.send("tools/call", {"name": "hold_for", "arguments": {"file": f"{tmp_path}/go"}})
        eventually((tmp_path / "go.entered").exists)
        installed.upgrade("second")
        run = installed.call("edition")
        assert (run.stdout, run.stderr) == ("second\n", "")
        (tmp_path / "go").touch()
        assert (text_of(client.response(held)), client.call("edition")) == ("first", "second")
        assert (survivors([old], 30), failures(client)) == (set(), [])
        assert not any(message.get("method", "").startswith("gateway/") for message in client.seen)
        client.process.stdin.close()
        assert client.process.stderr.read() == b""


def test_a_connected_agent_moves_unasked_with_its_baseline_and_open_files(installed, tmp_path):
    configure('plugins = ["probe", "lsp_bridge"]\nuse = ["ty"]')
    write_files(tmp_path, {"a.py": "a = 1\n"})
    commit_all(tmp_path)
    with agent(env=installed.env, cwd=tmp_path) as client:
        client.call("open_document", file_path="a.py")
        write_files(tmp_path, {"a.py": "a: str = 1\n"})
        commit_all(tmp_path)
        before = client.call("get_diagnostics"), client.request("resources/list")["result"]
        assert "(new)" in before[0] and "Diagnostics for a.py" in str(before[1])
        installed.upgrade("second")
        eventually(lambda: client.call("edition") == "second")
        assert (client.call("get_diagnostics"), client.request("resources/list")["result"]) == before
        assert failures(client) == []


def test_the_installation_that_was_written_last_wins(installed, tmp_path):
    with agent(env=installed.env) as old:
        pid = who(old)["pid"]
        other = Installation(tmp_path)
        assert json.loads(other.call("who").stdout)["pid"] == pid
        other.upgrade("second")
        assert other.call("edition").stdout == "second\n"
        assert (installed.call("edition").stdout, old.call("edition"), failures(old)) == ("second\n", "second", [])


def test_if_the_new_code_cannot_start_the_old_daemon_goes_on(installed):
    with agent(env=installed.env) as client:
        pid, broken = who(client)["pid"], installed.package / "daemon/core.py"
        whole = broken.read_text()
        broken.write_text("raise ImportError('half installed')")
        run = installed.call("who")
        assert (json.loads(run.stdout)["pid"], "half installed" in run.stderr) == (pid, True)
        assert "out of date: the gateway's code has changed" in cli("status").stdout
        broken.write_text(whole)
        installed.upgrade("second")
        assert (installed.call("edition").stdout, client.call("edition")) == ("second\n", "second")


def test_a_plugin_that_is_installed_or_edited_counts_as_an_upgrade(tmp_path, monkeypatch):
    plugin = "from gateway.api import Tool, hookimpl\n@hookimpl\ndef gateway_tools(): return [Tool(lambda: %r, 'more')]"
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with agent() as client:
        files = {"more-1.dist-info/METADATA": "Name: more\n", "more.py": plugin % "one"}
        write_files(tmp_path, files | {"more-1.dist-info/entry_points.txt": "[gateway.plugins]\nmore = more\n"})
        assert cli("call", "more").stdout == "one\n"
        write_files(tmp_path, {"more.py": "def unfinished("})
        assert cli("call", "more").returncode == 2
        write_files(tmp_path, {"more.py": plugin % "another"})
        assert (cli("call", "more").stdout, client.call("more")) == ("another\n", "another")


def test_a_daemon_that_was_started_by_hand_starts_again_in_its_own_process(installed, tmp_path):
    with Daemon("--socket", env=installed.env) as daemon, agent(env=installed.env) as client:
        held = client.send("tools/call", {"name": "hold_for", "arguments": {"file": f"{tmp_path}/go"}})
        eventually((tmp_path / "go.entered").exists)
        installed.upgrade("second")
        command = [sys.executable, "-P", "-m", "gateway", "call", "edition"]
        with subprocess.Popen(command, env=installed.env, stdout=subprocess.PIPE) as newcomer:
            eventually(lambda: "making way" in daemon.log)
            (tmp_path / "go").touch()
            assert (text_of(client.response(held)), newcomer.stdout.read()) == ("first", b"second\n")
        assert (client.call("edition"), who(client)["pid"], failures(client)) == ("second", daemon.process.pid, [])


def test_a_daemon_on_a_port_waits_for_its_sessions_and_then_starts_again_on_the_same_port(installed):
    with Daemon("--socket", "--port", 0, env=installed.env) as daemon:
        session = daemon.session()
        installed.upgrade("second")
        run = installed.call("edition")
        assert (run.stdout, "code has changed since the daemon started" in run.stderr) == ("first\n", True)
        daemon.http("DELETE", "/mcp", None, session)
        eventually(lambda: time.sleep(0.2) or text_of(*events(daemon.post(modern(tool("edition"))))) == "second")
        assert daemons()[0]["pid"] == daemon.process.pid


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_setting_that_only_the_new_code_knows_does_not_keep_the_old_daemon(installed, by_hand):
    with Daemon("--socket", env=installed.env) if by_hand else agent(env=installed.env):
        configure('plugins = ["probe"]\nnovelty = 1')
        assert "unknown key novelty" in installed.call("edition").stdout
        config = installed.package / "daemon/config.py"
        config.write_text(config.read_text().replace("    max_servers:", "    novelty: int = 0\n    max_servers:"))
        installed.upgrade("second")
        assert installed.call("edition").stdout == "second\n"


def test_a_daemon_whose_socket_was_deleted_ends_after_its_last_client():
    configure('plugins = ["probe"]')
    with agent() as client:
        pid = who(client)["pid"]
        os.unlink(f"{os.environ['GATEWAY_HOME']}/socket")
        assert who(client)["pid"] == pid
    assert survivors([pid], 30) == set()


async def test_an_editor_that_keeps_asking_sees_no_error_and_keeps_its_text(installed, tmp_path):
    (path := tmp_path / "a.py").write_text("a = ''\n")
    async with editing("ty", tmp_path, installed.env) as editor, trio.open_nursery() as nursery:
        editor.open(path, "a = ''\n")
        old, version = daemons()[0]["pid"], 1
        installed.upgrade("second")
        nursery.start_soon(trio.to_thread.run_sync, installed.call, "edition")
        is_last = False
        while not is_last:
            is_last, version = not survivors([old], 0), version + 1
            editor.type(path, 2 * version, 4, f"{version}; ")
            assert f"Literal[{version}]" in str(await editor.hover(path))
