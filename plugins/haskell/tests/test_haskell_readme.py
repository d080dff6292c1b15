"""The README's examples, and each of its limits just under and just over, against a real GHC."""

import re

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from plugins.haskell.tests.test_haskell_ghc import check, compilers
from tests.kit.limits import elapse, memory_cap, until
from tests.kit.pages import blocks, shell
from tests.support import program, survivors

README = "plugins/haskell/README.md"


@pytest.fixture(autouse=True)
def capped(isolated):
    program("ghc")
    with memory_cap():
        yield


async def test_the_examples(tmp_path):
    write_files(tmp_path, {"Total.hs": blocks(README, "haskell")[0], "A.hs": "module A where\nx = ()\n"})
    assert shell(blocks(README, "sh")[0], tmp_path) == blocks(README, "")[0]
    async with open_gateway(tmp_path, "haskell", config=blocks(README, "toml")[0]) as gateway:
        assert "-Wmissing-signatures" in await check(gateway, "A.hs")


async def test_calculate_takes_10_000_characters_and_100_levels(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for fitting, reason in (("1".rjust(10_000), "limit of 10000"), ("(" * 100 + "1" + ")" * 100, "100 deep")):
            assert await gateway.call("calculate", expression=fitting) == "Result: 1.0"
            with pytest.raises(GatewayError, match=reason):
                await gateway.call("calculate", expression=f"-{fitting}")


async def test_an_expression_has_10_000_characters_and_its_type_9_000_bytes(tmp_path):
    async def type_of(length):
        return await gateway.call("haskell_type_of", file_path="A.hs", expression=f"({'()'.center(length - 2)})")

    write_files(tmp_path, {"A.hs": "module A where\n"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        shown = len(await type_of(8000)) - 8000  # GHC repeats the expression before its type.
        assert (await type_of(9000 - shown)).endswith(":: ()")
        assert (await type_of(9001 - shown)).endswith(":: (\n(1 more bytes)")
        assert (await type_of(10_000)).endswith("more bytes)")
        with pytest.raises(GatewayError, match="1 to 10000 characters"):
            await type_of(10_001)


async def test_six_holes_are_shown_without_a_limit(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for count, limit, shown in ((6, None, 6), (7, None, 6), (7, 1, 7)):
            write_files(tmp_path, {"A.hs": "module A where\n" + "".join(f"x{n} = not _\n" for n in range(count))})
            answer = await gateway.call("haskell_hole_fits", file_path="A.hs", limit=limit)
            assert len(re.findall(r"(?m)^A\.hs:", answer)) == shown
            assert ("(and 1 more from line 8;" in answer) == (shown < count)


async def test_ghci_may_print_32_mib(tmp_path):
    def printing(size):
        command = f"head -c {size} /dev/zero | tr -c x x; echo"
        imports = "import Language.Haskell.TH\nimport System.Process\n"
        splice = f'runIO (callCommand "{command}") >> pure []\n'
        write_files(tmp_path, {"A.hs": f"{{-# LANGUAGE TemplateHaskell #-}}\nmodule A where\n{imports}{splice}"})

    async with open_gateway(tmp_path, "haskell", config="deadline = 200") as gateway:
        printing((32 << 20) - 1000)
        assert await check(gateway, "A.hs") == "no problems in 1 file checked"
        printing((32 << 20) + 1)
        with pytest.raises(GatewayError, match="printed over 32 MiB"):
            await check(gateway, "A.hs")


async def test_four_ghcis_are_kept_for_half_an_hour(tmp_path, mock_clock):
    write_files(tmp_path, {f"{folder}/A.hs": "module A where\n" for folder in "abcde"})
    async with open_gateway(tmp_path, "haskell") as gateway:
        await check(gateway, "a/A.hs")
        oldest = compilers()
        for folder in "bcd":
            await check(gateway, f"{folder}/A.hs")
        assert len(four := compilers()) == 4
        await check(gateway, "e/A.hs")
        await until(lambda: not oldest & compilers())
        assert len(newest := compilers() - four) == 1 and len(compilers()) == 4

        await elapse(mock_clock, 1799)
        await check(gateway, "e/A.hs")
        await elapse(mock_clock, 2)
        assert not await trio.to_thread.run_sync(survivors, four, 60)
        assert compilers() == newest


async def test_an_older_ghc_is_refused(tmp_path):
    old = """\
#!/bin/sh
read _ _ prompt; echo $prompt
while read _; do echo "Some flags have not been recognized: -fkeep-going"; echo $prompt; done
"""
    write_files(tmp_path, {"bin/ghc": old, "A.hs": ""})
    (tmp_path / "bin/ghc").chmod(0o755)
    async with open_gateway(tmp_path, "haskell") as gateway:
        with pytest.raises(GatewayError, match=r"needs GHC 8\.10 or later"):
            await check(await gateway.connect(env={"PATH": str(tmp_path / "bin")}), "A.hs")
