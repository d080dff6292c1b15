"""The README's examples, and each limit that the tools share just under and just over, against a real GHC."""

import pytest
import trio

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from plugins.haskell.tests.driving import check, compilers
from tests.kit.limits import elapse, until
from tests.kit.pages import blocks, shell
from tests.support import survivors

pytestmark = pytest.mark.usefixtures("ghc", "capped")

README = "plugins/haskell/README.md"


async def test_the_examples(tmp_path):
    write_files(tmp_path, {"Total.hs": blocks(README, "haskell")[0], "A.hs": "module A where\nx = ()\n"})
    assert shell(blocks(README, "sh")[0], tmp_path) == blocks(README, "")[0]
    async with open_gateway(tmp_path, "haskell", config=blocks(README, "toml")[0]) as gateway:
        assert "-Wmissing-signatures" in await check(gateway, "A.hs")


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
