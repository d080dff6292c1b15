"""`haskell_check` against a real GHC."""

import os
import random
import re
import subprocess

import pytest

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from plugins.haskell.tests.driving import AS_BOOL, CART, LIB, PROJECT, check, compilers, heads
from tests.support import survivors

pytestmark = pytest.mark.usefixtures("ghc")

MISMATCH = "code/Shop/Cart.hs:6:9: error: Couldn't match expected type ‘Int’ with actual type ‘Bool’"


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
