"""What holds for tool files in both languages."""

import gc
import os
import shutil
import subprocess

import pytest
import trio

from gateway.api import GatewayError, RpcError, hookimpl
from gateway.testing import write_files
from gateway_reloader.toolfiles.workers import Worker
from plugins.reloader.tests.driving import listed, reloader
from tests.kit.limits import until
from tests.support import McpProcess, descendants, survivors

CHANGED = "notifications/tools/list_changed"


async def test_a_module_that_was_imported_in_vain_counts_once_it_is_saved(tmp_path, language, save):
    save("optional", "return VALUE", language.optional_import)
    async with reloader(tmp_path) as gateway:
        assert await gateway.call("optional") == "absent"
        write_files(tmp_path, {f"tools/_later.{language.suffix}": language.module("present")})
        assert await gateway.call("optional") == "present"


async def test_a_call_right_after_a_save_runs_the_new_code(tmp_path, save):
    async with reloader(tmp_path) as gateway:
        for number in range(8):  # The same size, within the same second, and at first in no folder at all.
            save("version", f"return {number}")
            assert await gateway.call("version") == str(number)


async def test_adding_changing_and_deleting_are_announced_unasked(tmp_path, language, save):
    async with reloader(tmp_path) as gateway:
        assert list(await listed(gateway)) == ["list_reloaded_tools", "call_reloaded_tool"]
        steps = [lambda: save("one", "return 1"), lambda: save("two", "return 2", file="one")]
        for step, names in zip(
            [*steps, lambda: shutil.rmtree(tmp_path / "tools")], [["one"], ["two"], []], strict=True
        ):
            agent = await gateway.connect()
            step()
            await agent.notification(CHANGED)
            assert list(await listed(agent))[2:] == names


async def test_tools_that_a_change_did_not_touch_keep_their_state(tmp_path, language, save):
    save("count", language.count)
    async with reloader(tmp_path) as gateway:
        assert await gateway.call("count") == "1"
        for number in range(2):
            save("other", f"return {number}")
            assert await gateway.call("other") == str(number)
        (tmp_path / f"tools/other.{language.suffix}").unlink()
        with pytest.raises(RpcError, match="Unknown tool: other"):
            await gateway.call("other")
        assert await gateway.call("count") == "2"


async def test_a_call_in_flight_ends_on_the_old_code(tmp_path, language, save):
    save("slow", language.wait)
    async with reloader(tmp_path) as gateway, trio.open_nursery() as nursery:

        async def in_flight():
            assert await gateway.call("slow", word="code") == "old code"

        nursery.start_soon(in_flight)
        await until((tmp_path / "waiting").exists)
        save("slow", "return 'new code'")
        assert await gateway.call("slow") == "new code"
        (tmp_path / "go").touch()


async def test_a_file_that_fails_to_load_stays_listed_and_tells_where(tmp_path, language, save):
    save("shaky", language.broken, file="first")
    async with reloader(tmp_path) as gateway:
        for _ in range(2):  # Before it has ever loaded, and after.
            save("shaky", language.broken, file="first")
            with pytest.raises(GatewayError, match=rf"^Error: tools/first.{language.suffix}:4: SyntaxError"):
                await gateway.call("shaky")
            assert "SyntaxError" in (await listed(gateway))["shaky"]["description"]
            save("shaky", "return 'mended'", file="first")
            assert await gateway.call("shaky") == "mended"


@pytest.mark.parametrize("folder", ["project/tools", "project/ignored", "elsewhere"])
async def test_an_imported_module_is_watched_wherever_it_lies(tmp_path, language, folder):
    root, module = tmp_path / "project", f"{folder}/shared.{language.suffix}"
    tool = language.importing("value", f"{tmp_path}/{folder}/shared")
    write_files(tmp_path, {module: language.module("a"), f"project/tools/value.{language.suffix}": tool})
    write_files(root, {".gitignore": "ignored\ntools\n"})
    async with reloader(root) as gateway:
        for value in "abc":
            write_files(tmp_path, {module: language.module(value)})
            assert await gateway.call("value") == value
        write_files(tmp_path, {module: language.module("d") + ")"})
        with pytest.raises(GatewayError, match=rf"shared.{language.suffix}:2: SyntaxError"):
            await gateway.call("value")
        (tmp_path / module).unlink()
        with pytest.raises(GatewayError, match=rf"tools/value.{language.suffix}:2: .*shared"):
            await gateway.call("value")
        write_files(tmp_path, {module: language.module("back")})
        assert await gateway.call("value") == "back"


def test_printing_and_reading_stdin_cannot_reach_the_stream(tmp_path, language, save):
    save("noisy", language.noise)
    with open(tmp_path / "log", "w") as log, McpProcess("reload", cwd=tmp_path, stderr=log) as client:
        client.initialize()
        assert [client.call("noisy") for _ in range(2)] == ["quiet", "quiet"]
    assert all(word in (tmp_path / "log").read_text() for word in ("line", "half", "raw", "child"))


async def test_an_endless_loop_harms_no_other_tool_and_can_be_cancelled(tmp_path, language, save):
    save("spin", language.deaf_loop)
    save("count", language.count)
    async with reloader(tmp_path) as gateway:
        for count in "12":
            async with trio.open_nursery() as nursery:
                nursery.start_soon(gateway.call, "spin")
                await until((tmp_path / "waiting").exists)
                assert await gateway.request("ping") == {}
                assert await gateway.call("count") == count
                nursery.cancel_scope.cancel()
            (tmp_path / "waiting").unlink()
            await gateway.request("ping")
        save("spin", "return 'calm'")
        assert await gateway.call("spin") == "calm"


async def test_a_file_that_never_finishes_loading_holds_up_no_other(tmp_path, language, save):
    save("fine", "return 'fine'")
    async with reloader(tmp_path, start_deadline=600) as gateway:
        await gateway.call("fine")
        save(
            "stuck",
            "return 1",
            head="while True: time.sleep(1)" if language.suffix == "py" else "await new Promise(() => {})",
        )
        save("fresh", "return 'fresh'")
        assert [await gateway.call("fine"), await gateway.call("fresh")] == ["fine", "fresh"]
        save("stuck", "return 'free'")
        assert await gateway.call("stuck") == "free"


async def test_a_tool_that_exits_or_throws_later_harms_no_other(tmp_path, language, save):
    save("leave", language.exit)
    save("late", language.throw_later)
    async with reloader(tmp_path) as gateway:
        for count in "12":
            assert await gateway.call("late") == count
            with pytest.raises(GatewayError, match=r"(?s)tools/leave.* exited with status 3.*goodbye"):
                await gateway.call("leave")


async def test_a_name_clash_names_both_files(tmp_path, language, save):
    save("twin", "return 'a'", file="a")
    async with reloader(tmp_path) as gateway:
        assert await gateway.call("twin") == "a"
        save("twin", "return 'b'", file="b")
        with pytest.raises(GatewayError, match=r"twin is taken by both tools/a\.\w+ and tools/b\."):
            await gateway.call("twin")
        (tmp_path / f"tools/a.{language.suffix}").unlink()
        assert await gateway.call("twin") == "b"


async def test_a_tool_of_the_gateway_keeps_its_name(tmp_path):
    class Other:
        @hookimpl
        def gateway_tools(self):
            def taken() -> str:
                return "the plugin's"

            return [taken]

    source = "def taken(): return 'mine'\ndef call_reloaded_tool(): return 'also mine'\ndef free(): return 'free'\n"
    write_files(tmp_path, {"tools/mine.py": source})
    async with reloader(tmp_path, Other()) as gateway:
        assert (await gateway.call("list_reloaded_tools")).count("only through call_reloaded_tool: the name") == 2
        assert [await gateway.call("taken"), await gateway.call("free")] == ["the plugin's", "free"]
        assert await gateway.call("call_reloaded_tool", name="taken") == "mine"


async def test_include_restarts_the_workers(tmp_path, language, save):
    save("count", language.count)
    async with reloader(tmp_path, include=["cfg/**/*.json"]) as gateway:
        assert await gateway.call("count") == "1"
        write_files(tmp_path, {"cfg/other.txt": ""})
        assert await gateway.call("count") == "2"
        write_files(tmp_path, {"cfg/deep/a.json": "{}"})
        assert await gateway.call("count") == "1"


def test_a_large_folder_is_listed_from_the_last_run_but_for_the_files_whose_code_has_changed(tmp_path):
    def descriptions(client):
        return {tool["name"]: tool["description"] for tool in client.request("tools/list")["result"]["tools"][2:]}

    gated = "import os, time\nwhile os.path.exists('gate'): time.sleep(0.01)\ndef slow(): return os.environ['RUN']\n"
    files = {f"tools/t{number}.py": f"def t{number}(): ...\n" for number in range(16)}
    files |= {"tools/slow.py": gated, "tools/told.py": "import words\ndef told(): ...\ntold.__doc__ = words.WORD\n"}
    write_files(tmp_path, files | {"words.py": "WORD = 'one'"})
    with McpProcess("reload", cwd=tmp_path, env=os.environ | {"RUN": "first"}) as client:
        client.initialize()
        first = descriptions(client)
    write_files(tmp_path, {"words.py": "WORD = 'two'", "gate": ""})
    (tmp_path / "tools/t0.py").unlink()
    del first["t0"]
    with McpProcess("reload", cwd=tmp_path, env=os.environ | {"RUN": "second"}) as client:
        client.initialize()
        assert "slow" in first and descriptions(client) == first | {"told": "two"}
        (tmp_path / "gate").unlink()
        assert client.call("slow") == "second"


async def test_the_root_of_a_later_client_is_not_searched(tmp_path):
    write_files(tmp_path, {"ours/keep": "", "theirs/tools/guest.py": "def guest(): return 1\n"})
    async with reloader(tmp_path / "ours") as gateway:
        assert "guest" not in await listed(await gateway.connect(root=tmp_path / "theirs"))


async def test_files_as_people_save_and_name_them(tmp_path, language):
    root, suffix = tmp_path / "a b#%é", language.suffix
    forms = {
        f"my tool.v2.{suffix}": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        f"Old Mac.{suffix}": lambda text: text.replace("\n", "\r"),
        f"LOUD.{suffix.upper()}": lambda text: text,
        f"script.{suffix}": lambda text: "#!/usr/bin/env it\n" + " \n" * 200_000 + text + "\n \n",
    }
    for number, (file, form) in enumerate(forms.items()):
        write_files(root, {f"tools/{file}": form(language.tool(f"odd{number}", "return 'é' + word")).encode()})
    write_files(root, {"package.json": '{"type": "commonjs"}'})
    async with reloader(root) as gateway:
        for number in range(len(forms)):
            assert await gateway.call(f"odd{number}", word="😀\u2028" * 50_000) == "é" + "😀\u2028" * 50_000
        for number, (file, form) in enumerate(list(forms.items())[:3]):
            write_files(root, {f"tools/{file}": form(language.tool(f"odd{number}", language.broken)).encode()})
            with pytest.raises(GatewayError, match=f"^Error: tools/{file}:4: SyntaxError"):
                await gateway.call(f"odd{number}")


async def test_a_result_with_half_an_emoji_arrives(tmp_path, save):
    save("cut", r"return 'a\ud83db'")
    async with reloader(tmp_path) as gateway:
        assert await gateway.call("cut") in ("a?b", "a\ufffdb")


async def test_an_old_worker_is_freed_without_the_cycle_collector(tmp_path):
    def workers():
        return {each for each in gc.get_objects() if type(each) is Worker}

    earlier = workers()
    gc.disable()
    try:
        async with reloader(tmp_path) as gateway:
            for number in range(4):
                write_files(tmp_path, {"tools/version.py": f"def version(): return {number}"})
                await gateway.call("version")
            with trio.fail_after(60):
                while any(not worker.usable for worker in workers() - earlier):
                    await trio.sleep(0.1)
    finally:
        gc.enable()


def test_a_modern_client_hears_of_a_change_on_its_subscription(tmp_path):
    prefix = "io.modelcontextprotocol/"
    meta = {"_meta": {prefix + "protocolVersion": "2026-07-28", prefix + "clientCapabilities": {}}}
    with McpProcess("reload", cwd=tmp_path) as client:
        client.request("tools/list", meta)
        id = client.send("subscriptions/listen", {"notifications": {"toolsListChanged": True}} | meta)
        client.read(lambda message: message.get("method") == "notifications/subscriptions/acknowledged")
        write_files(tmp_path, {"tools/new.py": "def new(): return 1\n"})
        news = client.read(lambda message: message.get("method") == CHANGED)
        assert news["params"]["_meta"][prefix + "subscriptionId"] == id


def test_no_worker_outlives_a_gateway_that_is_killed(tmp_path, language, save):
    save("pid", language.pid)
    with McpProcess("reload", cwd=tmp_path, stderr=subprocess.DEVNULL) as client:
        client.initialize()
        pid = int(client.call("pid"))
        family = descendants(client.process.pid)
        assert pid in family
        client.process.kill()
        assert not survivors(family, 30)


async def test_a_read_only_client_gets_only_the_tools_that_say_they_only_read(tmp_path, language, save):
    save("silent", "return 'ran'")
    write_files(tmp_path, {f"tools/reading.{language.suffix}": language.reading("reading")})
    async with reloader(tmp_path, read_only=True) as gateway:
        tools = await listed(gateway)
        assert (list(tools), tools["reading"]["annotations"]) == (
            ["list_reloaded_tools", "reading"],
            {"readOnlyHint": True},
        )
        assert await gateway.call("call_reloaded_tool", name="reading") == await gateway.call("reading") == "read"
        save("reading", "return 'ran'")
        for name in ("silent", "reading"):
            for tool, arguments in ((name, {}), ("call_reloaded_tool", {"name": name})):
                with pytest.raises(GatewayError, match="this client is read-only"):
                    await gateway.call(tool, **arguments)


async def test_only_the_files_that_were_called_last_keep_a_worker_and_none_runs_old_code(tmp_path, language, save):
    def workers():
        return len(descendants(os.getpid()) - others) // 2  # Each has a guard.

    names, others = [f"tool_{number}" for number in range(7)], descendants(os.getpid())
    for number, name in enumerate(names):
        save(name, language.count, file=f"file_{9 - number}")
    async with reloader(tmp_path, workers=2) as gateway:
        assert list(await listed(gateway))[2:] == names
        await until(lambda: workers() == 1)  # The spare.
        assert [await gateway.call(names[number]) for number in (0, 1, 0, 2, 0, 1)] == list("112131")
        await until(lambda: workers() == 3)
        save(names[2], "return 'new'", file="file_7")
        assert (await gateway.call(names[2]), list(await listed(gateway))[2:]) == ("new", names)


async def test_files_that_never_finish_loading_keep_no_other_from_its_turn(tmp_path):
    write_files(tmp_path, {f"tools/a{number}.py": "import time\ntime.sleep(600)\n" for number in range(5)})
    write_files(tmp_path, {"tools/called.py": "def called(): return 1", "tools/z.py": "def last(): ..."})
    async with reloader(tmp_path, start_deadline=600) as gateway:
        assert await gateway.call("called") == "1"
        await until(lambda: "last" in gateway._gateway.registry.tools)
