"""A small Haskell project, and ways to check it and to see the GHCis that do so."""

import os
import subprocess

from tests.support import descendants

LIB = "module Shop.Price where\n\nprice :: Int\nprice = 1\n"
CART = "module Shop.Cart where\n\nimport Shop.Price\n\ntotal :: Int\ntotal = price\n"
PROJECT = {"code/Shop/Price.hs": LIB, "code/Shop/Cart.hs": CART}
AS_BOOL = LIB.replace("Int", "Bool").replace("1", "True")


async def check(gateway, file_path="code/Shop/Cart.hs", **more):
    return await gateway.call("haskell_check", file_path=file_path, **more)


def heads(answer):
    return [line for line in answer.splitlines() if not line.startswith(" ")]


def compilers():
    rows = subprocess.run(["ps", "-axo", "pid=,args="], capture_output=True, text=True).stdout.splitlines()
    return {int(row.split()[0]) for row in rows if "--interactive" in row} & descendants(os.getpid())
