"""Wrapping MCP servers: real ones, and a scripted one for faults and races."""

import json
import shutil
import socket
import subprocess
import time

import mcp
import pytest

from gateway.testing import write_files
from tests.support import GATEWAY, McpProcess, cli, descendants, survivors

PREFIX = "io.modelcontextprotocol/"
MODERN = {"_meta": {PREFIX + "protocolVersion": "2026-07-28", PREFIX + "clientCapabilities": {}}}
CHANGED = "notifications/tools/list_changed"


def wrapped(root, command, *options, include="cfg/*.json", **process):
    return McpProcess("reload", "--include", include, *options, "--", *command, cwd=root, **process)


def save(root, word):
    replace(root, "cfg/word.json", json.dumps(word))


def replace(root, name, text):
    """In one step. On a slow machine, emptying a file and filling it could count as two saves."""
    (root / name).parent.mkdir(exist_ok=True)
    (root / "draft").write_text(text)
    (root / "draft").rename(root / name)


def starts(root):
    return (root / "starts").read_text().split()


def hears(client, method):
    return client.read(lambda message: message.get("method") == method)


def text(response):
    return response["result"]["content"][0]["text"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_python_sdk_on_both_sides_through_an_edit_a_broken_edit_and_its_repair(tmp_path, python_sdk, mode):
    parameters = mcp.StdioServerParameters(
        command=GATEWAY,
        args=["reload", "--include", "*.py", "--", *python_sdk],
        cwd=tmp_path,
        env={"GATEWAY_HOME": str(tmp_path / "home")},
    )
    async with mcp.Client(parameters, mode=mode) as client:

        async def greet():
            return (await client.call_tool("greet", {"name": "you"})).content[0].text

        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
        assert (client.instructions, await greet()) == ("Greets.", "hello you")
        write_files(tmp_path, {"greeting.py": 'WORD = "howdy"\n'})
        assert await greet() == "howdy you"
        write_files(tmp_path, {"greeting.py": "WORD = (\n"})
        failure = await greet()
        assert "exited with status 1" in failure and "SyntaxError" in failure
        assert [tool.name for tool in (await client.list_tools()).tools] == ["greet", "restart_server"]
        write_files(tmp_path, {"greeting.py": 'WORD = "again"\n'})
        assert (await client.read_resource("note://word")).contents[0].text == "again"
        assert (await client.get_prompt("polite", {"name": "me"})).messages[0].content.text == "Say again to me"


def test_a_modern_subscription_survives_a_restart(tmp_path, python_sdk):
    with wrapped(tmp_path, python_sdk, include="greeting.py") as client:
        wanted = {"toolsListChanged": True, "resourceSubscriptions": ["note://word"]}
        id = client.send("subscriptions/listen", {"notifications": wanted} | MODERN)
        assert hears(client, "notifications/subscriptions/acknowledged")["params"]["notifications"] == wanted
        replace(tmp_path, "greeting.py", 'WORD = "howdy"\n')
        assert hears(client, CHANGED)["params"]["_meta"] == {PREFIX + "subscriptionId": id}
        assert hears(client, "notifications/resources/updated")["params"]["uri"] == "note://word"
        meta = {"_meta": MODERN["_meta"] | {"progressToken": "p"}}
        assert text(client.request("tools/call", {"name": "greet", "arguments": {"name": "you"}} | meta)) == "howdy you"
        methods = [message.get("method") for message in client.seen if message.get("id", id) == id]
        assert methods[3:] == ["notifications/progress"]  # No second acknowledgement, and no end.


def test_the_typescript_sdk_through_an_edit_a_broken_edit_and_its_repair(tmp_path, typescript_sdk):
    def asked():
        id = client.send("tools/call", {"name": "ask"})
        question = hears(client, "elicitation/create")
        client.write(
            {"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept", "content": {"name": "me"}}}
        )
        return text(client.response(id))

    with wrapped(tmp_path, typescript_sdk, include="*.mjs") as client:
        assert client.initialize(capabilities={"elicitation": {}})["serverInfo"]["name"] == "sample"
        assert asked() == "hello me"
        assert client.request("prompts/list")["result"] == {"prompts": []}
        write_files(tmp_path, {"greeting.mjs": 'export const WORD = "howdy";\n'})
        assert asked() == "howdy me"
        write_files(tmp_path, {"greeting.mjs": "export const WORD = ;\n"})
        failure = client.call("greet", name="you")
        assert "exited with status 1" in failure and "SyntaxError" in failure
        write_files(tmp_path, {"greeting.mjs": 'export const WORD = "again";\n'})
        assert client.call("greet", name="you") == "again you"


@pytest.mark.parametrize(
    "include", ["cfg/**/*.json", "**/*.{json,toml}", "./cfg/*.json", "cfg", "cfg/", "cfg/word.json", "{root}/cfg/w*"]
)
def test_each_form_of_include_restarts(tmp_path, scripted, include):
    with wrapped(tmp_path, scripted, include=include.replace("{root}", str(tmp_path))) as client:
        client.initialize()
        write_files(tmp_path, {"other.txt": "", "cfg/.word.json.swp": ""})
        assert (client.call("word"), len(starts(tmp_path))) == ("one", 1)
        for word in ("two", "six"):
            save(tmp_path, word)
            assert client.call("word") == word


def test_an_ignored_build_folder_that_is_made_anew_is_watched(tmp_path, scripted):
    write_files(tmp_path, {".gitignore": "cfg\n"})
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        for word in ("two", "six"):
            shutil.rmtree(tmp_path / "cfg")
            assert "FileNotFoundError" in client.call("word")
            save(tmp_path, word)
            assert client.call("word") == word


def test_the_variable_and_the_cmd_form(tmp_path, scripted, monkeypatch):
    monkeypatch.setenv("MCP_HOT_RELOAD_INCLUDE", "none.txt, cfg/*.{toml,json}")
    with McpProcess("reload", f"cmd:{scripted[0]}", *scripted[1:], cwd=tmp_path) as client:
        client.initialize()
        save(tmp_path, "two")
        assert client.call("word") == "two"


def test_a_file_of_requests_is_answered_to_its_end(tmp_path, scripted):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "word"} | MODERN}
    write_files(tmp_path, {"requests": json.dumps(request)})
    with open(tmp_path / "requests") as requests:
        done = cli("reload", "--include", "a", "b", "--", *scripted, cwd=tmp_path, stdin=requests)
    assert (done.returncode, text(json.loads(done.stdout))) == (0, "one")


def test_tools_names_another_folder(tmp_path):
    write_files(tmp_path, {"mine/a.py": "def a(): return 'found'", "root/tools/b.py": "def b(): ..."})
    with McpProcess("reload", "--tools", "mine", "--root", "root", cwd=tmp_path) as client:
        client.initialize()
        assert (client.call("a"), "error" in client.request("tools/call", {"name": "b"})) == ("found", True)


def test_without_include_the_script_is_watched(tmp_path, scripted):
    script = tmp_path / "server.py"
    shutil.copy(scripted[-1], script)
    with McpProcess("reload", "--", scripted[0], "server.py", cwd=tmp_path) as client:
        client.initialize()
        script.write_text(script.read_text().replace("else WORD", "else 'edited'"))
        assert client.call("word") == "edited"


def test_pythons_bytecode_cache_cannot_hide_an_edit(tmp_path, scripted, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    script = tmp_path / "server.py"
    shutil.copy(scripted[-1], script)
    script.write_text(script.read_text().replace("else WORD", "else __import__('value').VALUE"))
    with wrapped(tmp_path, [scripted[0], "server.py"], include="*.py") as client:
        client.initialize()
        for value in "ab":
            write_files(tmp_path, {"value.py": f"VALUE = {value!r}"})
            subprocess.run(["touch", "-t", "202001010000", tmp_path / "value.py"], check=True)
            assert client.call("word") == value


def test_handshake_level_and_subscriptions_are_replayed_and_the_change_announced(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        assert client.initialize("2025-06-18")["capabilities"]["tools"] == {"listChanged": True}
        client.request("logging/setLevel", {"level": "error"})
        for method, uri in [("subscribe", "a:1"), ("subscribe", "a:2"), ("unsubscribe", "a:1")]:
            client.request(f"resources/{method}", {"uri": uri})
        save(tmp_path, "two")
        hears(client, CHANGED)
        assert hears(client, "notifications/resources/updated")["params"] == {"uri": "a:2"}
        hello, *rest, _ = json.loads(client.call("heard"))
        assert (hello[1]["protocolVersion"], hello[1]["clientInfo"]["name"]) == ("2025-06-18", "test")
        settings = [["logging/setLevel", {"level": "error"}], ["resources/subscribe", {"uri": "a:2"}]]
        assert rest == [["notifications/initialized", {}], *settings]
        last_page = client.request("tools/list", {"cursor": "2"})["result"]["tools"]
        assert [tool["name"] for tool in last_page] == ["only_two", "restart_server"]


def test_a_server_of_the_modern_era_alone(tmp_path, scripted):
    with wrapped(tmp_path, [*scripted, "modern"]) as client:
        assert client.request("server/discover", MODERN)["result"]["ttlMs"] == 0
        client.send("subscriptions/listen", {"notifications": {"toolsListChanged": True}} | MODERN)
        hears(client, "notifications/subscriptions/acknowledged")
        restarted = client.request("tools/call", {"name": "restart_server"} | MODERN)
        assert (restarted["result"]["resultType"], len(starts(tmp_path))) == ("complete", 2)
        assert any(message.get("method") == CHANGED for message in client.seen)


def test_a_call_in_flight_ends_on_the_old_code_and_later_ones_wait(tmp_path, scripted):
    with wrapped(tmp_path, scripted, "--drain", "600") as client:
        client.initialize()
        in_flight = client.send("tools/call", {"name": "wait"})
        hears(client, "notifications/message")
        for word in ("two", "six", "ten"):
            save(tmp_path, word)
        later, dropped = client.send("tools/call", {"name": "word"}), client.send("tools/call", {"name": "crash"})
        client.notify("notifications/cancelled", {"requestId": dropped})
        (tmp_path / "go").touch()
        assert [text(client.response(id)) for id in (in_flight, later)] == ["one", "ten"]
        assert (client.call("word"), len(starts(tmp_path))) == ("ten", 2)


def test_a_call_that_outlasts_the_drain_gets_an_error(tmp_path, scripted):
    with wrapped(tmp_path, scripted, "--drain", "0") as client:
        client.initialize()
        in_flight = client.send("tools/call", {"name": "wait"})
        hears(client, "notifications/message")
        save(tmp_path, "two")
        assert text(client.response(in_flight)) == "Error: the server was restarted before it answered: ask again"


def test_a_cancelled_call_is_cancelled_at_the_server_and_holds_up_no_restart(tmp_path, scripted):
    with wrapped(tmp_path, scripted, "--drain", "600") as client:
        client.initialize()
        id = client.send("tools/call", {"name": "wait"})
        hears(client, "notifications/message")
        client.notify("notifications/cancelled", {"requestId": id})
        assert ["notifications/cancelled", {"requestId": id}] in json.loads(client.call("heard"))
        assert client.call("restart_server") == "restarted the server"
        assert all(message.get("id") != id for message in client.seen)


def test_an_answer_for_the_old_process_does_not_reach_the_new(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        for tool in ("ask", "restart_server", "ask"):
            client.call(tool)
        old, new = [message["id"] for message in client.seen if message.get("method") == "roots/list"]
        assert {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": old}} in client.seen
        for id, result in [(old, "late"), (new, "current")]:
            client.write({"jsonrpc": "2.0", "id": id, "result": result})
        assert [each for each in json.loads(client.call("heard")) if each[0] == 0] == [[0, "current"]]


def test_the_old_process_frees_its_port_first_also_behind_a_shell(tmp_path, scripted):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with wrapped(tmp_path, ["sh", "-c", 'trap "" TERM; "$@"; true', "sh", *scripted, "port", port]) as client:
        client.initialize()
        for word in ("two", "six"):
            save(tmp_path, word)
            assert client.call("word") == word


def test_the_connection_and_the_new_process_are_still_there_seven_seconds_later(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        client.call("restart_server")
        with pytest.raises(subprocess.TimeoutExpired):
            client.process.wait(7)
        assert (client.call("word"), len(starts(tmp_path))) == ("one", 2)


def test_a_server_that_is_broken_from_the_first_can_be_mended(tmp_path, scripted):
    write_files(tmp_path, {"cfg/word.json": "{"})
    with wrapped(tmp_path, scripted) as client:
        assert "error" in client.request("server/discover", MODERN)
        assert client.initialize()["protocolVersion"] == "2025-11-25"
        assert [tool["name"] for tool in client.request("tools/list")["result"]["tools"]] == ["restart_server"]
        failures = [client.call("word") for _ in range(20)]
        assert all("did not start: it exited with status 1" in each and "JSONDecodeError" in each for each in failures)
        assert len(starts(tmp_path)) < 10
        save(tmp_path, "two")
        hears(client, CHANGED)
        assert client.call("word") == "two"


def test_a_ping_is_answered_during_a_start_that_hangs(tmp_path, scripted):
    with wrapped(tmp_path, scripted, "--start-deadline", "600") as client:
        client.initialize()
        save(tmp_path, "hang")
        id = client.send("tools/call", {"name": "word"})
        while len(starts(tmp_path)) < 2:
            time.sleep(0.01)
        assert client.request("ping")["result"] == {}
        save(tmp_path, "two")
        assert text(client.response(id)) == "two"


def test_a_start_has_a_deadline(tmp_path, scripted):
    with wrapped(tmp_path, scripted, "--start-deadline", "0.3") as client:
        client.initialize()
        save(tmp_path, "hang")
        assert client.call("word") == "Error: the server did not start: it did not answer within 0.3 s"


def test_a_crash_is_told_and_mended_with_back_off(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        assert client.call("crash") == (
            "Error: the server crashed: it exited with status 7; its stderr ended with:\n  out of cheese"
        )
        hears(client, CHANGED)
        assert client.call("word") == "one"
        for _ in range(20):
            client.call("crash")
        assert len(starts(tmp_path)) < 10


def test_junk_from_either_side_costs_nothing_else(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        client.write(b"\xef\xbb\xbf\r\n")
        client.initialize("2025-03-26")
        assert client.call("print") == "one"
        assert client.request("tools/call", {"name": "mumble"}).keys() == {"jsonrpc", "id"}
        client.write(b"\xff{\n")
        assert client.read()["error"]["code"] == -32700
        client.write([{"jsonrpc": "2.0", "id": id, "method": "ping"} for id in "ab"] + [{"method": "notifications/x"}])
        assert sorted(answer["id"] for answer in client.read()) == ["a", "b"]


def test_no_answer_is_lost_to_what_the_server_prints_or_cannot_encode(tmp_path, scripted):
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        assert client.call("print_records") == "one"
        assert "answer is not JSON" in client.request("tools/call", {"name": "nan"})["error"]["message"]
        assert (client.call("word"), len(starts(tmp_path))) == ("one", 1)


@pytest.mark.parametrize("how", ["close", "terminate", "kill"])
def test_the_server_ends_with_the_wrapper(tmp_path, scripted, how):
    with wrapped(tmp_path, scripted) as client:
        client.initialize()
        family = descendants(client.process.pid)
        assert int(starts(tmp_path)[0]) in family
        getattr(client.process.stdin if how == "close" else client.process, how)()
        assert not survivors({*family, client.process.pid}, 30)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["node", "server.js"], "a server's command after --"),
        (["--include", "*.js", "node"], "a server's command after --"),
        (["--"], "name the server's command"),
        (["--", "no-such-program"], "no-such-program was not found"),
        (["--tools", "x", "--", "sh"], "--tools is for tool files"),
        (["--deadline", "0"], "above 0"),
    ],
)
def test_wrong_usage(tmp_path, arguments, complaint):
    done = cli("reload", *arguments, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert (done.returncode, complaint in done.stderr) == (2, True)
