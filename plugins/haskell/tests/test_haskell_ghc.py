"""What the three tools that ask GHC share: its sessions, their failures, and the caveats of an answer."""

import os
import signal

import pytest
import trio

from gateway.api import GatewayError, gather
from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.haskell.tests.driving import PROJECT, check, compilers, heads
from tests.test_editors import editing

pytestmark = pytest.mark.usefixtures("ghc")


async def test_one_main_is_not_taken_for_another(tmp_path):
    write_files(tmp_path, {"a.hs": "main = nope\n", "b.hs": "main = pure ()\n", "c.hs": "main = nope\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        for name in "cbabcb":
            wanted = "no problems" if name == "b" else f"{name}.hs:1:8: error: Variable not in scope: nope"
            assert (await check(gateway, f"{name}.hs")).startswith(wanted)
        assert await gateway.call("haskell_type_of", file_path="b.hs", expression="main") == "main :: IO ()"


async def test_a_file_behind_a_broken_import_is_not_called_checked(tmp_path):
    write_files(tmp_path, PROJECT | {"code/Shop/Price.hs": "module Shop.Price where\nprice = (1 +\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        first, second, _ = heads(await check(gateway))
        assert first == "incomplete: code/Shop/Cart.hs was not checked: correct these errors first"
        assert second.startswith("code/Shop/Price.hs:3:1: error: parse error")
        for tool, more in (("haskell_hole_fits", {}), ("haskell_type_of", {"expression": "total"})):
            with pytest.raises(GatewayError, match=r"(?s)cannot load code/Shop/Cart\.hs.*parse error"):
                await gateway.call(tool, file_path="code/Shop/Cart.hs", **more)
        (tmp_path / "code/Shop/Price.hs").write_text("module Shop.Price where\nimport Shop.Cart\n")
        assert "form a cycle" in await check(gateway)


async def test_calls_at_once_share_one_ghci_and_a_crash_is_not_seen(tmp_path):
    write_files(tmp_path, {f"M{n}.hs": f"module M{n} where\nx = nope{n}\n" for n in range(4)})
    async with open_gateway(tmp_path, "haskell") as gateway:
        for _ in range(2):
            answers = await gather(lambda n: check(gateway, f"M{n}.hs"), range(4))
            assert all(f"scope: nope{n}" in each and "1 error in 1 file" in each for n, each in enumerate(answers))
            (pid,) = compilers()
            os.kill(pid, signal.SIGKILL)


async def test_a_splice_that_never_ends_holds_up_no_later_call(tmp_path):
    os.mkfifo(began := tmp_path / "began")
    text = f"""
        {{-# LANGUAGE TemplateHaskell #-}}
        module A where
        import Control.Concurrent
        import Language.Haskell.TH
        runIO (writeFile "{began}" "x" >> mapM_ threadDelay (repeat 1000000)) >> pure []
    """
    write_files(root := tmp_path / "project", {"A.hs": text})
    reader = os.open(began, os.O_RDONLY | os.O_NONBLOCK)
    async with open_gateway(root, "haskell") as gateway:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(check, gateway, "A.hs")
            await trio.lowlevel.wait_readable(reader)
            nursery.cancel_scope.cancel()
        (root / "A.hs").write_text("module A where\n")
        assert await check(gateway, "A.hs") == "no problems in 1 file checked"
    os.close(reader)


async def test_past_the_deadline_the_answer_is_incomplete(tmp_path):
    write_files(tmp_path, PROJECT | {"bin/ghc": "#!/bin/sh\nwhile read line; do :; done\n"})
    (tmp_path / "bin/ghc").chmod(0o755)
    async with open_gateway(tmp_path, "haskell", config="deadline = 0.2") as gateway:
        agent = await gateway.connect(env={"PATH": f"{tmp_path}/bin:{os.defpath}"})
        answer = await agent.result("haskell_check", {"file_path": "code/Shop/Cart.hs"})
        assert "incomplete: GHC is still at work" in answer.text


async def test_says_when_an_editor_has_another_text(tmp_path):
    write_files(tmp_path, PROJECT)
    server = ScriptedServer({"hoverProvider": True})
    server.on("textDocument/hover", lambda params: None)
    async with server.running():
        config = {"servers": {"s": {"command": server.command, "extensions": ["hs"]}}}
        async with open_gateway(tmp_path, "haskell", config=config) as agent, editing(agent, tmp_path) as editor:
            editor.open("code/Shop/Price.hs")
            editor.type("code/Shop/Price.hs", 3, 9, " + nope")
            await editor.ask("hover", "code/Shop/Price.hs")
            assert (await check(agent)).startswith("incomplete: GHC reads the disk, and an editor has unsaved changes")


async def test_says_why_ghc_does_not_start(tmp_path):
    write_files(tmp_path, PROJECT)
    async with open_gateway(tmp_path, "haskell", config='plugin.haskell.ghc_options = ["-fnonsense"]') as gateway:
        with pytest.raises(GatewayError, match=r"(?s)GHCi exited with status 1.*-fnonsense"):
            await check(gateway)
        with pytest.raises(GatewayError, match="ghc was not found: install it"):
            await check(await gateway.connect(env={"PATH": str(tmp_path)}))
