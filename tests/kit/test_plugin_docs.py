"""Runs the examples of docs/plugins.md, and holds the reference pages to the public names."""

import contextlib
import json
import re
import sys
import types
from pathlib import Path

import pytest
import trio
from trio_websocket import open_websocket_url

import gateway.api
import gateway.testing
from gateway.api import LspFrame, hookimpl
from gateway.api.hooks import Hooks
from gateway.lsp.traffic import Observer
from gateway.testing import open_gateway, write_files
from tests.daemon.serving import Daemon
from tests.kit.limits import both_sides, elapse, meanwhile, memory_cap
from tests.kit.packages import install
from tests.support import REPOSITORY, cli

PAGE = (REPOSITORY / "docs/plugins.md").read_text()
EXAMPLES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
CART = {"cart.py": "def total(): ...\n"}


def example(name):
    module = types.ModuleType(name)
    exec(compile(EXAMPLES[name], f"{name}.py", "exec"), vars(module))
    return module


def test_every_example_is_run_here():
    assert len(EXAMPLES) == PAGE.count("```python")
    here = Path(__file__).read_text()
    assert [name for name in EXAMPLES if f'"{name}"' not in here] == []


def test_every_hook_has_an_example():
    for hook in (name for name in vars(Hooks) if name.startswith("gateway_")):
        assert f"def {hook}(" in PAGE.partition(f"### {hook}\n")[2].partition("\n##")[0]


def test_every_public_name_is_in_the_docs():
    api = gateway.api
    members = [
        name for kind in (api.Host, api.Workspace, api.Server, api.Call) for name in vars(kind) if name[0] != "_"
    ]
    for kind in (api.Language, api.LanguageServer, api.Modules, api.Adapter, api.Link, api.Facts):
        members += [name for name in vars(kind) if name[0] != "_"]
    pages = PAGE + "".join(
        (REPOSITORY / f"docs/{name}.md").read_text() for name in ("api", "language-keys", "adapters")
    )
    words = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", pages, re.DOTALL))))
    assert [name for name in (*api.__all__, *gateway.testing.__all__, *members) if name not in words] == []


def test_the_smallest_plugin_and_a_command(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "words", EXAMPLES["gateway_words"])
    install(tmp_path, monkeypatch, "where", EXAMPLES["gateway_where"], "gateway.commands", "gateway_where:where")
    assert cli("call", "word_count", "text=a b").stdout == "2\n"
    assert cli("where", cwd=tmp_path).stdout == f"{tmp_path}\n"


async def test_tools_that_use_the_workspace(tmp_path):
    write_files(tmp_path, CART)
    async with open_gateway(tmp_path, example("gateway_kinds"), servers=["ty"]) as agent:
        assert "+size = 1" in await agent.call("add_header", file_path="cart.py", line="size = 1")
        assert json.loads(await agent.call("top_level_names", file_path="cart.py")) == ["size", "total"]


async def test_manifest(tmp_path):
    async with open_gateway(tmp_path, example("gateway_greeter"), config='plugin.greeter.greeting = "Hi"') as agent:
        assert await agent.call("greet", name="there") == "Hi, there"


async def test_resources_and_prompts(tmp_path):
    write_files(tmp_path, {"docs/start.md": "# Start\n"})
    async with open_gateway(tmp_path, example("gateway_manual"), example("gateway_review")) as agent:
        assert (await agent.request("resources/read", {"uri": "manual://start"}))["contents"][0]["text"] == "# Start\n"
        prompt = await agent.request("prompts/get", {"name": "review", "arguments": {"file_path": "a.py"}})
        assert prompt["messages"][0]["content"]["text"].startswith("Review a.py")
        asked = {"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "file_path", "value": "a"}}
        assert (await agent.request("completion/complete", asked))["completion"]["values"] == ["a.py"]


async def test_language_servers_and_interceptors(tmp_path):
    write_files(tmp_path, {"SConstruct": "def total(): ...\n'a'.upper()\n"})
    traffic = example("gateway_traffic")
    async with open_gateway(tmp_path, "lsp_bridge", example("gateway_sconstruct"), traffic) as agent:
        info = await agent.call("get_info_on_location", file_path="SConstruct", line=1, column=5)
        assert "def total" in info
        completions = await agent.call("get_completions", file_path="SConstruct", line=2, column=5)
        assert completions.splitlines()[-1].startswith("5 completions")
        while not (traffic.sent["client"] and traffic.sent["server"]):
            await trio.lowlevel.checkpoint()


async def test_languages(tmp_path):
    write_files(tmp_path, {"BUILD.star": "def f():\n    def g(): ...\n"})
    async with open_gateway(tmp_path, "lsp_bridge", example("gateway_starlark")) as agent:
        await agent.call("edit_symbol", symbol="f.g", action="delete")
    assert (tmp_path / "BUILD.star").read_text() == "def f():\n    pass\n"


async def test_routes(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "health", EXAMPLES["gateway_health"])
    monkeypatch.setattr("tests.daemon.serving.FIXTURES", str(tmp_path))
    with Daemon("--port", "0", cwd=tmp_path) as daemon:
        assert daemon.http("GET", "/health?name=you").read() == b"well, you"
        async with open_websocket_url(f"ws://127.0.0.1:{daemon.port}/shout?token={daemon.token}") as socket:
            await socket.send_message("hey")
            assert await socket.get_message() == "HEY"


async def test_lifespan(tmp_path):
    async with open_gateway(tmp_path, example("gateway_changes")) as agent:
        assert json.loads(await agent.call("changed_files")) == []
        write_files(tmp_path, CART)
        assert json.loads(await agent.call("changed_files")) == ["cart.py"]


@both_sides
async def test_requests_wait_four_seconds_for_a_lifespan(tmp_path, mock_clock, over):
    class Slow:
        @hookimpl
        @contextlib.asynccontextmanager
        async def gateway_lifespan(self, host):
            await trio.sleep(4.01 if over else 3.99)
            host.set_tools([example("gateway_words").word_count])
            yield

    async def tools():
        async with open_gateway(tmp_path, Slow()) as agent:
            return (await agent.request("tools/list"))["tools"]

    async with meanwhile(tools) as lists:
        while not lists:
            await elapse(mock_clock, 0.005)
    assert len(lists[0]) == (0 if over else 1)


@both_sides
async def test_an_observer_may_fall_32_mib_behind(nursery, over):
    seen = []
    observer = Observer(seen.append)
    with memory_cap():
        for data in (bytes((32 << 20) + over), b"next"):
            observer.offer(LspFrame("one", "server", data, 0))
        nursery.start_soon(observer.run)
        await observer.caught_up()
    observer.offer(LspFrame("one", "server", b"later", 0))
    await observer.caught_up()
    wanted = [(b"later", True)] if over else [(b"next", False), (b"later", False)]
    assert [(frame.data, frame.after_gap) for frame in seen[1:]] == wanted


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", EXAMPLES["test_kinds"]))
async def test_the_example_tests(tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "gateway_kinds", example("gateway_kinds"))
    await getattr(example("test_kinds"), name)(tmp_path)
