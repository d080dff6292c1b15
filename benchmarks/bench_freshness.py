"""Wrong answers in 1,000 writes to a real project, each asked about at once.

Two small modules are added to the project: a library, and a user that imports it and the project's own code. Each write
gives the library one of four signatures, two of which break the user; seeded, in place or by rename. Half the questions
name the user, half name no file. An answer is right if it shows the user's error exactly when there is one.
"""

import random

from benchmarks.direct import SETUPS
from benchmarks.measure import GATEWAY, Mcp, Table, project, scratch

WRITES = 1000
MODULES = {
    "python": (
        "rich/probe_library.py",
        ["def probe(a: int) -> None: ...\n", "def probe(b: int) -> None: ...\n"],
        ["def probe(a: str) -> None: ...\n", "def other(a: int) -> None: ...\n"],
        "rich/probe_user.py",
        "from .cells import cell_len\nfrom .probe_library import probe\n\nprobe(cell_len('a'))\n",
    ),
    "typescript": (
        "src/internal/probeLibrary.ts",
        ["export function probe(_a: boolean) {}\n", "export function probe(_b: boolean) {}\n"],
        ["export function probe(_a: unknown[]) {}\n", "export function other(_a: boolean) {}\n"],
        "src/internal/probeUser.ts",
        "import { isFunction } from './util/isFunction';\n"
        "import { probe } from './probeLibrary';\n\nprobe(isFunction(1));\n",
    ),
}


def main() -> None:
    table, chance = Table("Never stale"), random.Random(1)
    with scratch() as folder:
        for setup in SETUPS:
            library, sound, breaking, user, uses = MODULES[setup.language]
            root = project(setup.project, folder / setup.server, {library: sound[0] + "\n", user: uses})
            wrong = 0
            with Mcp([GATEWAY, "serve", "--server", setup.server], root).initialize() as gateway:
                for number in range(WRITES):
                    text = chance.choice(sound + breaking)
                    written = root / library if chance.random() < 0.7 else folder / "aside"
                    written.write_text(text)
                    written.replace(root / library)
                    answer = gateway.call("get_diagnostics", **({"file_path": user} if number % 2 else {}))
                    shown = any(line.startswith(user) and ": error: " in line for line in answer.splitlines())
                    wrong += answer.startswith(("incomplete", "Error")) or shown != (text in breaking)
            table.row(f"{setup.name}: wrong answers in {WRITES:,} writes", str(wrong), "0", wrong == 0)
    table.finish()


if __name__ == "__main__":
    main()
