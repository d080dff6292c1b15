"""Packages, through the real `cabal repl` and `stack repl`."""

import os
from pathlib import Path

import pytest

from gateway.api import run
from gateway.testing import open_gateway, write_files
from gateway_haskell import cabal_file
from tests.support import program

CABAL = """\
cabal-version: 2.4
name: shop
version: 0.1

common shared
  default-language: Haskell2010
  default-extensions: LambdaCase

library
  import: shared
  hs-source-dirs: lib
  exposed-modules: Price
  build-depends: base, containers

executable till
  import: shared
  hs-source-dirs: app
  main-is: Main.hs
  build-depends: base, shop
"""
PRICE = "module Price where\nimport Data.Map ()\nprice :: () -> Int\nprice = \\case () -> 1\n"
SOURCES = {"lib/Price.hs": PRICE, "app/Main.hs": "import Price\nmain :: IO ()\nmain = print (price () :: Int)\n"}


@pytest.fixture
async def project(tmp_path, monkeypatch):
    """With a home for each tool that names no package server, so that neither reaches out."""
    version = (await run([program("ghc"), "--numeric-version"])).decode().strip()
    stack = {
        "stack/config.yaml": "system-ghc: true\n",
        "stack/pantry/global-hints-cache.yaml": f"ghc-{version}: {{}}\n",
    }
    write_files(tmp_path, {"cabal/config": "", **stack})
    monkeypatch.setenv("CABAL_DIR", str(tmp_path / "cabal"))
    monkeypatch.setenv("STACK_ROOT", str(tmp_path / "stack"))
    write_files(root := tmp_path / "shop", SOURCES | {"shop.cabal": CABAL})
    return root, f"resolver: ghc-{version}\n"


@pytest.mark.parametrize("tool", ["cabal", "stack"])
async def test_a_package_is_checked_with_its_own_options(project, tool):
    program(tool)
    root, stack_yaml = project
    if tool == "stack":
        write_files(root, {"stack.yaml": stack_yaml})
    async with open_gateway(root, "haskell", config="deadline = 200") as gateway:

        async def check(file_path):
            return await gateway.call("haskell_check", file_path=file_path)

        saved = f"{CABAL}  -- by Jörg".replace("\n", "\r\n").encode("latin-1" if tool == "cabal" else "utf-8")
        (root / "shop.cabal").write_bytes(saved)
        assert (await check("app/Main.hs")).startswith("no problems")
        assert (root / {"cabal": "dist-newstyle", "stack": ".stack-work"}[tool]).is_dir()
        (root / "lib/Price.hs").write_text(PRICE.replace("Int", "Double"))
        assert (await check("app/Main.hs")).startswith("app/Main.hs:3:15: error: Couldn't match")

        write_files(root, {"lib/New.hs": "module New where\nimport Price\nf = \\case () -> price\n"})
        assert (
            await gateway.call("haskell_type_of", file_path="lib/New.hs", expression="f ()") == "f () :: () -> Double"
        )
        (root / "shop.cabal").write_text(CABAL.replace(", containers", ""))
        assert "lib/Price.hs:2:1: error: Could not load module ‘Data.Map’" in await check("lib/Price.hs")

        write_files(root, {"Setup.hs": "main = pure ()\n"})
        assert await check("Setup.hs") == "no problems in 1 file checked"


async def test_a_package_yaml(project):
    program("stack")
    root, stack_yaml = project
    (root / "shop.cabal").unlink()
    package = "name: shop\ndependencies: [base, containers]\nlibrary: {source-dirs: lib}\n"
    write_files(root, {"stack.yaml": stack_yaml, "package.yaml": package})
    async with open_gateway(root, "haskell", config="deadline = 200") as gateway:
        assert "LambdaCase" in await gateway.call("haskell_check", file_path="lib/Price.hs")
        write_files(root, {"package.yaml": package + "default-extensions: [LambdaCase]\n"})
        assert await gateway.call("haskell_check", file_path="lib/Price.hs") == "no problems in 1 file checked"


async def test_without_cabal_the_answer_says_what_it_lacks(project, tmp_path):
    root, _ = project
    write_files(tmp_path, {"bin/ghc": f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec ghc "$@"\n'})
    (tmp_path / "bin/ghc").chmod(0o755)
    async with open_gateway(root, "haskell") as gateway:
        agent = await gateway.connect(env={"PATH": str(tmp_path / "bin")})
        answer = await agent.call("haskell_check", file_path="lib/Price.hs")
    assert answer.startswith("incomplete: cabal is not installed")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_which_component_holds_a_file(line_end):
    text = """\
Name:   shop
description:
  library
  hs-source-dirs: nowhere
  A page ends.\flibrary next
Common tests
  HS-Source-Dirs: test
Library --the main one
  exposed-modules:
    -- a comment
    , Shop.Cart
  if os(linux)
    other-modules: Shop.Linux
executable one
    main-is: One.hs
    hs-source-dirs: ./app/, "more code"
executable two
    hs-source-dirs:
        app
    main-is: Two.hs
test-suite spec
  import: tests
"""
    package = cabal_file.parse(text.replace("\n", line_end), Path("/p"))
    wanted = {
        "Shop/Cart.hs": "lib:shop",
        "Shop/Linux.hs": "lib:shop",
        "Shop/New.hs": "lib:shop",
        "app/One.hs": "exe:one",
        "app/Two.hs": "exe:two",
        "more code/New.hs": "exe:one",
        "test/Spec.hs": "test:spec",
    }
    found = {name: package.component_of(Path("/p", name)) for name in wanted}
    assert {name: f"{each.kind}:{each.name}" for name, each in found.items()} == wanted
    assert package.component_of(Path("/elsewhere/A.hs")) is None
