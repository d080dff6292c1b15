"""`haskell_check` after an edit, against a cold `ghc -fno-code` on the same files.

The projects are generated: one module of 20 small functions, and such a module on top of ten more. Each round writes
a new text of the checked module and times one call over stdio, or one run of GHC; the two take turns. An edit either
keeps the module sound or gives it a type error, and every answer is checked for that. Figures are medians of 15.
"""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import GATEWAY, Mcp, Table, medians, scratch, seconds

ROUNDS = 15
TARGET = 4


def module(name: str, imports: int, value: str) -> str:
    lines = [f"module {name} where", *(f"import qualified Part{n}" for n in range(imports))]
    for n in range(20):
        lines += [f"step{n} :: [Int] -> Int", f"step{n} xs = sum [x * {n} | x <- xs, even x] + length xs"]
    return "\n".join([*lines, "value :: Int", f"value = {value}", ""])


def compare(root: Path, imports: int, faulty: bool) -> list[float]:
    root.mkdir()
    for n in range(imports):
        (root / f"Part{n}.hs").write_text(module(f"Part{n}", 0, "0"))
    numbers = itertools.count()

    def edit() -> None:
        (root / "Top.hs").write_text(module("Top", imports, f'"{next(numbers)}"' if faulty else str(next(numbers))))

    def check() -> None:
        answer = client.call("haskell_check", file_path="Top.hs")
        assert answer.splitlines()[-1].startswith("1 error" if faulty else "no problems"), answer

    def compile_cold() -> None:
        assert subprocess.run(["ghc", "-fno-code", "Top.hs"], cwd=root, capture_output=True).returncode == faulty

    with Mcp([GATEWAY, "serve", "--plugins", "haskell"], root).initialize() as client:
        edit()
        check()
        return medians(ROUNDS, lambda: edit() or seconds(check), lambda: edit() or seconds(compile_cold))


def main() -> None:
    if not shutil.which("ghc"):
        sys.exit("ghc is not installed: run `make tools`")
    table = Table("A Haskell check after an edit")
    with scratch() as folder:
        for imports, faulty in itertools.product((0, 10), (False, True)):
            warm, cold = compare(folder / f"{imports}-{faulty}", imports, faulty)
            what = f"{'11 modules' if imports else 'one module'}, {'with a type error' if faulty else 'sound'}"
            measured = f"{warm * 1000:.0f} ms against {cold * 1000:.0f} ms cold: {cold / warm:.1f} times faster"
            table.row(what, measured, f"{TARGET} times", cold / warm >= TARGET)
    table.finish()


if __name__ == "__main__":
    main()
