"""`haskell_hole_fits` against a real GHC."""

import re

import pytest

from gateway.testing import open_gateway, write_files
from plugins.haskell.tests.driving import check

pytestmark = pytest.mark.usefixtures("ghc")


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


async def test_a_hole_that_a_line_pragma_places_in_another_file(tmp_path):
    write_files(tmp_path, {"A.hs": 'module A where\n{-# LINE 5 "A.y" #-}\nx = not _h\n'})
    async with open_gateway(tmp_path, "haskell") as gateway:
        answer = await gateway.call("haskell_hole_fits", file_path="A.hs")
        assert answer.startswith("A.y:5:9: _h :: Bool") and answer.endswith("1 hole in A.hs")


@pytest.mark.usefixtures("capped")
async def test_six_holes_are_shown_without_a_limit(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for count, limit, shown in ((6, None, 6), (7, None, 6), (7, 1, 7)):
            write_files(tmp_path, {"A.hs": "module A where\n" + "".join(f"x{n} = not _\n" for n in range(count))})
            answer = await gateway.call("haskell_hole_fits", file_path="A.hs", limit=limit)
            assert len(re.findall(r"(?m)^A\.hs:", answer)) == shown
            assert ("(and 1 more from line 8;" in answer) == (shown < count)
