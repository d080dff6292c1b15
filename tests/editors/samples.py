"""The projects of the bench. In each, the main file calls `total` of the other file, after an emoji."""

import venv
from typing import NamedTuple

from gateway.testing import write_files
from tests.support import program


class Sample(NamedTuple):
    server: str
    """Its name in the catalogue."""
    command: list[str]
    language: str
    options: dict
    files: dict[str, str]
    """The main file first, then the other."""
    typed: str
    """A line that gives `total` an argument too many."""
    too_many: str
    """Words of the server's message about that."""
    changed: str
    """The other file, with three parameters for `total`."""
    too_few: str
    mistyped: str
    """Words of the message about `total("a")`."""
    action: tuple[str, str, str] | None
    """The text at which a code action is asked for, its title, and a text that it brings."""

    @property
    def main(self):
        return next(iter(self.files))

    @property
    def other(self):
        return list(self.files)[1]

    def write(self, root):
        program(self.command[0])
        write_files(root, self.files)
        if self.language == "python":  # In ours, the checkout is a library, and a change there restarts the server.
            venv.create(root / ".venv", symlinks=True)

    def place(self, text):
        """The line and column at which a text begins in the main file."""
        lines = self.files[self.main].partition(text)[0].split("\n")
        return len(lines), len(lines[-1]) + 1


RUST = Sample(
    server="rust-analyzer",
    command=["rust-analyzer"],
    language="rust",
    options={
        "cachePriming": {"enable": False},
        "procMacro": {"enable": False},
        "cargo": {"buildScripts": {"enable": False}, "noDeps": True},
    },
    files={
        "src/lib.rs": (
            "#![no_std]\nmod shop;\n\npub fn price() -> u32 {\n"
            '    let count = 2u32;\n    let label = ("😀 漢", shop::total(count));\n    label.1\n}\n'
        ),
        "src/shop.rs": "pub fn total(n: u32) -> u32 {\n    n\n}\n",
        "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
    },
    typed='let _more = ("😀é", shop::total(1, 2));',
    too_many="expected 1 argument, found 2",
    changed="pub fn total(n: u32, m: u32, k: u32) -> u32 {\n    n + m + k\n}\n",
    too_few="expected 3 arguments, found 1",
    mistyped="expected u32, found &",
    action=("ount = ", "Insert explicit type `u32`", "let count: u32 = 2u32;"),
)

PYTHON = Sample(
    server="pyright",
    command=["pyright-langserver", "--stdio"],
    language="python",
    options={},
    files={
        "main.py": 'import shop\n\nlabel = ("😀 漢", shop.total(2))\n',
        "shop.py": "def total(n: int) -> int:\n    return n\n",
        "pyproject.toml": "",
    },
    typed='more = ("😀é", shop.total(1, 2))',
    too_many="Expected 1 positional argument",
    changed="def total(n: int, m: int, k: int) -> int:\n    return n + m + k\n",
    too_few='Arguments missing for parameters "m", "k"',
    mistyped="Literal['a']",
    action=None,  # pyright has none that edits.
)

TYPESCRIPT = Sample(
    server="typescript",
    command=["typescript-language-server", "--stdio"],
    language="typescript",
    options={"disableAutomaticTypingAcquisition": True},
    files={
        "main.ts": (
            'import * as shop from "./shop";\n\nexport const label = ["😀 漢", shop.total(2)];\n'
            "export function wait() {\n  await 1;\n}\n"
        ),
        "shop.ts": "export function total(n: number) {\n  return n;\n}\n",
        "tsconfig.json": '{"compilerOptions": {"target": "es2022", "lib": ["es5", "es2015.promise"], "types": []}}\n',
    },
    typed='export const more = ["😀é", shop.total(1, 2)];',
    too_many="Expected 1 arguments, but got 2",
    changed="export function total(n: number, m: number, k: number) {\n  return n + m + k;\n}\n",
    too_few="Expected 3 arguments, but got 1",
    mistyped="Argument of type 'string'",
    action=("ait 1", "Add async modifier to containing function", "export async function wait"),
)
