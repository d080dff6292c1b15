"""`haskell_type_of` against a real GHC."""

import pytest

from gateway.api import GatewayError
from gateway.testing import open_gateway, write_files
from plugins.haskell.tests.driving import AS_BOOL, CART, PROJECT

pytestmark = pytest.mark.usefixtures("ghc")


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


@pytest.mark.usefixtures("capped")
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
