"""The three tools against a real GHC."""

import os
import random
import re
import signal
import subprocess

import pytest
import trio

from gateway.api import GatewayError, gather
from gateway.testing import ScriptedServer, open_gateway, write_files
from tests.support import descendants, program, survivors
from tests.test_editors import editing

LIB = "module Shop.Price where\n\nprice :: Int\nprice = 1\n"
CART = "module Shop.Cart where\n\nimport Shop.Price\n\ntotal :: Int\ntotal = price\n"
PROJECT = {"code/Shop/Price.hs": LIB, "code/Shop/Cart.hs": CART}
AS_BOOL = LIB.replace("Int", "Bool").replace("1", "True")
MISMATCH = "code/Shop/Cart.hs:6:9: error: Couldn't match expected type ‘Int’ with actual type ‘Bool’"


@pytest.fixture(autouse=True)
def ghc(isolated):
    return program("ghc")


async def check(gateway, file_path="code/Shop/Cart.hs", **more):
    return await gateway.call("haskell_check", file_path=file_path, **more)


def heads(answer):
    return [line for line in answer.splitlines() if not line.startswith(" ")]


def compilers():
    rows = subprocess.run(["ps", "-axo", "pid=,args="], capture_output=True, text=True).stdout.splitlines()
    return {int(row.split()[0]) for row in rows if "--interactive" in row} & descendants(os.getpid())


async def test_follows_imports_through_every_kind_of_change(tmp_path):
    write_files(tmp_path, PROJECT)
    price = tmp_path / "code/Shop/Price.hs"
    async with open_gateway(tmp_path, "haskell") as gateway:
        assert await check(gateway) == "no problems in 2 files checked"
        warm = compilers()
        for _ in range(3):
            price.write_text(AS_BOOL)
            assert (await check(gateway)).startswith(MISMATCH)
            assert (await check(gateway)).endswith("\n1 error in 2 files checked")
            price.write_text(LIB)
            assert await check(gateway) == "no problems in 2 files checked"
        for shift in (0, -3600 * 10**9):  # As `cp -p` or an archive leaves it.
            for text, wanted in ((AS_BOOL, MISMATCH), (LIB, "no problems")):
                before = price.stat().st_mtime_ns
                price.write_text(text)
                os.utime(price, ns=(before, before + shift))
                assert (await check(gateway)).startswith(wanted)
        assert len(warm) == 1 and compilers() == warm

        price.unlink()
        assert "Cart.hs:3:1: error: Could not find module ‘Shop.Price’" in await check(gateway)
        price.write_text(LIB)
        assert await check(gateway) == "no problems in 2 files checked"
        warm = compilers()
    assert not survivors(warm)


async def test_an_edit_compiles_only_what_depends_on_it(tmp_path):
    counting = """
        {-# LANGUAGE TemplateHaskell #-}
        module Base where
        import Language.Haskell.TH
        runIO (appendFile "{log}" "x") >> pure []
    """.replace("{log}", str(log := tmp_path / "log"))
    write_files(root := tmp_path / "project", {"Base.hs": counting, "A.hs": "module A where\nimport Base\n"})
    write_files(root, {"b.hs": "import Base\nmain = pure ()\n"})
    async with open_gateway(root, "haskell") as gateway:
        assert await check(gateway, "A.hs") == "no problems in 2 files checked"
        log.unlink()
        (root / "A.hs").write_text("module A where\nimport Base\nx = nope\n")
        assert "1 error" in await check(gateway, "A.hs")
        assert await check(gateway, "b.hs") == "no problems in 2 files checked"
    assert not log.exists()


async def test_one_main_is_not_taken_for_another(tmp_path):
    write_files(tmp_path, {"a.hs": "main = nope\n", "b.hs": "main = pure ()\n", "c.hs": "main = nope\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        for name in "cbabcb":
            wanted = "no problems" if name == "b" else f"{name}.hs:1:8: error: Variable not in scope: nope"
            assert (await check(gateway, f"{name}.hs")).startswith(wanted)
        assert await gateway.call("haskell_type_of", file_path="b.hs", expression="main") == "main :: IO ()"


async def test_warnings_last_as_long_as_their_module_is_imported(tmp_path):
    write_files(tmp_path, PROJECT | {"code/Shop/Price.hs": "module Shop.Price where\nprice = 1 :: Int\n"})
    warned = [
        "code/Shop/Price.hs:2:1: warning: Top-level binding with no type signature: price :: Int"
        " [ghc -Wmissing-signatures]",
        "1 warning in 2 files checked",
    ]
    async with open_gateway(tmp_path, "haskell", config='plugin.haskell.ghc_options = ["-Wall"]') as gateway:
        assert heads(await check(gateway)) == warned
        (tmp_path / "code/Shop/Cart.hs").write_text(CART + "\n")
        assert heads(await check(gateway)) == warned
        (tmp_path / "code/Shop/Cart.hs").write_text("module Shop.Cart where\n")
        assert await check(gateway) == "no problems in 1 file checked"


async def test_no_error_hides_behind_another_or_behind_an_option(tmp_path):
    both = 'module A where\ncount :: Int\ncount = "three"\nshout :: String\nshout = missing\n'
    silenced = "{-# OPTIONS_GHC -w #-}\nmodule B where\nimport C\ny :: Int\ny = x\n"
    write_files(tmp_path, {"A.hs": both, "B.hs": silenced, "C.hs": "module C where\nx :: Bool\nx = nope\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        assert [line[:16] for line in heads(await check(gateway, "A.hs"))[:2]] == [
            "A.hs:3:9: error:",
            "A.hs:5:9: error:",
        ]
        assert (await check(gateway, "B.hs")).startswith("C.hs:3:5: error: Variable not in scope: nope")
        (tmp_path / "C.hs").write_text("module C where\nx :: Bool\nx = True\n")
        for _ in range(2):
            assert (await check(gateway, "B.hs")).startswith("B.hs:5:5: error: Couldn't match")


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


async def test_notices_included_files_new_modules_and_old_objects(tmp_path, ghc):
    text = '{-# LANGUAGE CPP #-}\nmodule A where\n#include "a.h"\nimport Data.List\n'
    text += "x :: Int\nx = VALUE + sum (sort [])\n"
    write_files(tmp_path, {"A.hs": text, "a.h": "#define VALUE 1\n", "B.hs": "module B where\nimport C\n"})
    write_files(tmp_path, {"C.hs": "module C where\n"})
    subprocess.run([ghc, "-dynamic", "C.hs"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "C.hs").write_text("module C where\nx = nope\n")
    os.utime(tmp_path / "C.hs", (1, 1))
    async with open_gateway(tmp_path, "haskell") as gateway:
        assert "not in scope: nope" in await check(gateway, "B.hs")
        assert await check(gateway, "A.hs") == "no problems in 1 file checked"
        (tmp_path / "a.h").write_text("#define VALUE True\n")
        assert "Couldn't match" in await check(gateway, "A.hs")
        (tmp_path / "a.h").write_text("#define VALUE 2\n")
        assert await check(gateway, "A.hs") == "no problems in 1 file checked"
        write_files(tmp_path, {"Data/List.hs": "module Data.List where\n"})
        assert "not in scope: sort" in await check(gateway, "A.hs")


async def test_a_splice_can_use_an_imported_module(tmp_path):
    pragma = "{-# LANGUAGE TemplateHaskell #-}\n"
    make = pragma + "module Make where\nimport Language.Haskell.TH\nvalue :: Q Exp\nvalue = [| 'c' |]\n"
    write_files(tmp_path, {"Make.hs": make, "A.hs": pragma + "module A where\nimport Make\nx :: Char\nx = $value\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        assert await check(gateway, "Make.hs") == "no problems in 1 file checked"
        assert await check(gateway, "A.hs") == "no problems in 2 files checked"
        (tmp_path / "Make.hs").write_text(make.replace("'c'", "True"))
        assert "A.hs:5:" in await check(gateway, "A.hs")
        (tmp_path / "Make.hs").write_text(make)
        assert await check(gateway, "A.hs") == "no problems in 2 files checked"


async def test_files_as_people_save_and_name_them(tmp_path):
    text = 'module A where\nx = ("😀",\tnope)'
    files = {
        "A.hs": text,
        "crlf/A.hs": b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n",
        'é "q", (1) \\/A.hs': text,
        "B.lhs": 'A note.\n\n> x = ("😀", nope)\n',
    }
    write_files(tmp_path, files)
    async with open_gateway(tmp_path, "haskell") as gateway:
        for name in files:
            place = "3:13" if name == "B.lhs" else "2:11"
            assert f"{name}:{place}: error: Variable not in scope: nope" in await check(gateway, name)
        write_files(tmp_path, {"a\n:quit\n.hs": "", "a.py": ""})
        for name, reason in (("Nope.hs", "no such file"), ("a\n:quit\n.hs", "cannot load"), ("a.py", "name a .hs")):
            with pytest.raises(GatewayError, match=reason):
                await check(gateway, name)


async def test_the_module_name_leads_to_the_imports_however_the_file_is_written(tmp_path):
    forms = [
        ("Cart.hs", CART.replace("\n", "\r\n").encode("utf-8-sig")),
        ("Cart.hs", f"-- Jörg\n{CART}".encode("latin-1")),
        ("Cart.hs", f"{{-# LANGUAGE CPP #-}}\n-- Only cpp takes these.\n{CART}".replace("\n", "\r")),
        ("Cart.hs", f"{{- {{- -}}\nmodule Old.Name where -}}\n{CART}"),
        ("Cart.lhs", "This\nmodule adds up.\n\n" + re.sub("(?m)^(?=.)", "> ", CART)),
        ("script.hs", " \n" * 200_000 + "main = pure ()\n"),
    ]
    write_files(tmp_path, {"code/Shop/Price.hs": LIB})
    async with open_gateway(tmp_path, "haskell") as gateway:
        for name, content in forms:
            write_files(tmp_path, {f"code/Shop/{name}": content})
            assert (await check(gateway, f"code/Shop/{name}")).startswith("no problems"), content[:40]
            (tmp_path / "code/Shop" / name).unlink()


async def test_a_long_list_comes_in_pages(tmp_path):
    write_files(tmp_path, {"A.hs": "module A where\n" + "".join(f"x{n} = nope{n}\n" for n in range(300))})
    async with open_gateway(tmp_path, "haskell") as gateway:
        answer = await check(gateway, "A.hs")
        assert len(answer.encode()) < 10_000 and "of 300 shown; pass offset=" in answer
        assert heads(await check(gateway, "A.hs", offset=299))[0].startswith("A.hs:301:8:")


async def test_types(tmp_path):
    write_files(tmp_path, PROJECT | {"code/Shop/Cart.hs": CART.replace(" where", " (total) where") + "größe = 'x'\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:

        async def type_of(expression):
            return await gateway.call("haskell_type_of", file_path="code/Shop/Cart.hs", expression=expression)

        assert await type_of("(price, größe)\n") == "(price, größe) :: (Int, Char)"
        assert await type_of("read @Int") == "read @Int :: String -> Int"
        with pytest.raises(GatewayError, match="not in scope: nope"):
            await type_of("nope")
        (tmp_path / "code/Shop/Price.hs").write_text(AS_BOOL)
        assert (
            await type_of("price") == "incomplete: inferred despite 1 error, which haskell_check lists\nprice :: Bool"
        )
        with pytest.raises(GatewayError, match="not in scope: nope"):
            await type_of("nope")


async def test_an_expression_runs_nothing(tmp_path):
    write_files(tmp_path, {"A.hs": "module A where\nimport Language.Haskell.TH\n", ".ghci": ":! touch ran\n"})
    attempts = [f"1{end}:! touch ran" for end in ("\n", "\r", "\r\n", "\x04", "\x85", "\u2028")]
    attempts += [
        ":! touch ran",
        ":{",
        "1; :! touch ran",
        '$(runIO (writeFile "ran" "") >> stringE "")',
        " ",
    ]
    async with open_gateway(
        tmp_path, "haskell", config='plugin.haskell.ghc_options = ["-XTemplateHaskell"]'
    ) as gateway:
        for expression in attempts:
            with pytest.raises(GatewayError):
                await gateway.call("haskell_type_of", file_path="A.hs", expression=expression)
        answer = await gateway.call("haskell_type_of", file_path="A.hs", expression='writeFile "ran" ""')
        assert answer.endswith(":: IO ()")
    assert not (tmp_path / "ran").exists()


async def test_holes(tmp_path):
    text = """
        module A where

        total :: [Int] -> Int
        total xs = _combine xs

        same :: Eq a => a -> a
        same x = _
    """
    write_files(tmp_path, {"A.hs": text})
    async with open_gateway(tmp_path, "haskell") as gateway:
        assert "fits include" not in await check(gateway, "A.hs")
        lines = (await gateway.call("haskell_hole_fits", file_path="A.hs", line=4)).splitlines()
        assert lines[:3] == ["A.hs:4:12: _combine :: [Int] -> Int", "  bindings in scope:", "    xs :: [Int]"]
        fits = [line.split()[0] for line in lines[lines.index("  8 fits:") + 1 : -1]]
        assert sorted(fits) == ["head", "last", "length", "maximum", "minimum", "product", "sum", "total"]
        assert lines[-1] == "1 hole on line 4 of A.hs"
        both = await gateway.call("haskell_hole_fits", file_path="A.hs", limit=2)
        assert "A.hs:7:10: _ :: a\n  constraints:\n    Eq a\n  bindings in scope:\n    x :: a\n" in both
        assert "(1 to 2 of 8 shown; pass offset=2" in both
        assert both.endswith("  1 fit:\n    x :: a\n2 holes in A.hs")

        (tmp_path / "A.hs").write_text("module A where\n")
        assert await gateway.call("haskell_hole_fits", file_path="A.hs") == "no holes in A.hs"
        (tmp_path / "A.hs").write_text("{-# OPTIONS_GHC -w #-}\nmodule A where\nx = not _\n")
        assert (await gateway.call("haskell_hole_fits", file_path="A.hs")).startswith("incomplete: GHC lists no fits")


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


@pytest.mark.parametrize("extension", ["LambdaCase", "TemplateHaskell"])
async def test_agrees_with_a_cold_ghc_after_any_edits(tmp_path, ghc, extension):
    chance = random.Random(extension)

    def module(n):
        imports = [other for other in range(n) if chance.random() < 0.6]
        pragma = "{-# OPTIONS_GHC -w #-}\n" if chance.random() < 0.3 else ""
        kind, value = chance.choice([("Int", "1")] * 8 + [("Bool", "True"), ("Int", "nope"), ("Int", "(")])
        uses = "".join(f"u{n}_{other} = v{other} :: Int\n" for other in imports)
        head = f"{{-# LANGUAGE {extension} #-}}\n{pragma}module M{n} where\n" + "".join(
            f"import M{other}\n" for other in imports
        )
        return {f"M{n}.hs": f"{head}{uses}v{n} :: {kind}\nv{n} = {value}\n"}

    for n in range(4):
        write_files(tmp_path, module(n))
    async with open_gateway(tmp_path, "haskell") as gateway:
        for _ in range(15):
            for n in chance.sample(range(4), chance.choice([0, 1, 1, 2])):
                write_files(tmp_path, module(n))
            name = f"M{chance.choice([1, 2, 3, 3, 3])}.hs"
            cold = subprocess.run(
                [ghc, "-fno-code", "-fkeep-going", name], cwd=tmp_path, capture_output=True, text=True
            )
            wanted, found = (
                set(re.findall(r"M\d\.hs:\d+:\d+(?=: error)", text))
                for text in (cold.stderr, await check(gateway, name))
            )
            assert wanted <= found and bool(found) == bool(wanted)


async def test_notices_an_included_file_outside_the_project(tmp_path):
    text = '{-# LANGUAGE CPP #-}\nmodule A where\n#include "../outer.h"\nx :: Int\nx = VALUE\n'
    write_files(tmp_path, {"root/A.hs": text, "outer.h": '#include "inner.h"\n', "inner.h": "#define VALUE 1\n"})
    async with open_gateway(tmp_path / "root", "haskell") as gateway:
        assert await check(gateway, "A.hs") == "no problems in 1 file checked"
        (tmp_path / "inner.h").write_text("#define VALUE True\n")
        assert "Couldn't match" in await check(gateway, "A.hs")


async def test_a_hole_that_a_line_pragma_places_in_another_file(tmp_path):
    write_files(tmp_path, {"A.hs": 'module A where\n{-# LINE 5 "A.y" #-}\nx = not _h\n'})
    async with open_gateway(tmp_path, "haskell") as gateway:
        answer = await gateway.call("haskell_hole_fits", file_path="A.hs")
        assert answer.startswith("A.y:5:9: _h :: Bool") and answer.endswith("1 hole in A.hs")
