"""What `test` shows a server: a small project in its language, or a file of the user's."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, Final

import msgspec

from gateway.api import UsageError

EMOJI: Final = "😀" * 12


class Sample(msgspec.Struct, frozen=True):
    """The document defines a name, and uses it after `EMOJI` on a line that may be repeated."""

    servers: str
    """A pattern for the names of the servers that take it."""
    file: str
    text: str
    project: dict[str, str] = {}
    options: dict[str, Any] | None = None


_SCRIPT: Final = f'function greet(name) {{\n  return "hello " + name;\n}}\n\nconsole.log("{EMOJI}", greet("a"));\n'
_C: Final = (
    "int greet(int count) { return count + 1; }\nvoid show(const char *text, int count);\n\n"
    f'int main(void) {{\n  show("{EMOJI}", greet(1));\n  return 0;\n}}\n'
)
_OFFLINE: Final = {"disableAutomaticTypingAcquisition": True}

SAMPLES: Final = {
    "python": Sample(
        r"ty|ruff|zuban|.*pyright.*|pyrefly|pylsp|jedi.*",
        "sample.py",
        f'def greet(name: str) -> str:\n    """Say hello."""\n    return "hello " + name\n\n\n'
        f'print("{EMOJI}", greet("a"))\n',
        {"pyproject.toml": '[project]\nname = "sample"\nversion = "1"\n'},
    ),
    "typescript": Sample(r"typescript.*|vtsls|tsgo|deno", "sample.ts", _SCRIPT, {"tsconfig.json": "{}\n"}, _OFFLINE),
    "javascript": Sample(r".*eslint.*|biome", "sample.js", _SCRIPT, {"jsconfig.json": "{}\n"}, _OFFLINE),
    "go": Sample(
        "gopls",
        "main.go",
        'package main\n\nfunc greet(name string) string {\n\treturn "hello " + name\n}\n\n'
        f'func main() {{\n\tprintln("{EMOJI}", greet("a"))\n}}\n',
        {"go.mod": "module sample\n\ngo 1.21\n"},
    ),
    "rust": Sample(
        "rust-analyzer",
        "src/main.rs",
        "fn greet(count: u32) -> u32 {\n    count\n}\n\nfn show(_text: &str, _count: u32) {}\n\n"
        f'fn main() {{\n    show("{EMOJI}", greet(1));\n}}\n',
        {"Cargo.toml": '[package]\nname = "sample"\nversion = "1.0.0"\nedition = "2021"\n'},
    ),
    "c": Sample("clangd.*|ccls", "sample.c", _C, {"compile_flags.txt": "-Wall\n"}),
    "cpp": Sample("", "sample.cpp", _C, {"compile_flags.txt": "-Wall\n"}),
    "lua": Sample(
        "lua.*",
        "sample.lua",
        f'local function greet(name)\n  return "hello " .. name\nend\n\nprint("{EMOJI}", greet("a"))\n',
    ),
    "shellscript": Sample("bash-.*", "sample.sh", f'greet() {{\n  echo "hello $1"\n}}\n\necho "{EMOJI}"; greet a\n'),
    "css": Sample(
        ".*css.*",
        "sample.css",
        f':root {{\n  --greet: #ff0000;\n}}\na {{ content: "{EMOJI}"; color: var(--greet); }}\n',
    ),
}


class Subject(msgspec.Struct, frozen=True):
    """The server to test, and the document to ask it about."""

    command: Sequence[str]
    root: Path
    file: Path
    language: str
    text: str
    options: Any
    timeout: float


@contextlib.contextmanager
def subject_of(
    command: Sequence[str],
    language: str | None,
    file: Path | None,
    root: Path | None,
    options: str | None,
    timeout: float,
) -> Iterator[Subject]:
    """The user's file, which is only read; or else a sample, in a folder that lasts as long as the block."""
    try:
        given = None if options is None else msgspec.json.decode(options)
    except msgspec.DecodeError as error:
        raise UsageError(f"--initialization-options is not JSON: {error}") from None
    if root and not (file and root.is_dir()):
        raise UsageError(f"--root {root} must be a folder, and needs a --file in it")
    if file:
        try:
            text = file.read_bytes().decode("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise UsageError(f"cannot read {file} as UTF-8 text: {error}") from None
        file = file.resolve()
        yield Subject(command, (root or file.parent).resolve(), file, language or _of_file(file), text, given, timeout)
        return
    language = (language or _of_server(command)).lower()
    if (sample := SAMPLES.get(language)) is None:
        raise UsageError(f"there is no sample in {language}, only in {', '.join(SAMPLES)}: add --file PATH")
    with tempfile.TemporaryDirectory(prefix="conformance-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        for name, content in {**sample.project, sample.file: sample.text}.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(content, encoding="utf-8")
        given = sample.options if options is None else given
        yield Subject(command, root, root / sample.file, language, sample.text, given, timeout)


def _of_server(command: Sequence[str]) -> str:
    """A server's language, by the name of its program, or of the one that `uvx`, `npx` or the like runs."""
    for word in command:
        for language, sample in SAMPLES.items():
            if word and re.fullmatch(sample.servers, PurePath(word).name):
                return language
    return "python"


def _of_file(file: PurePath) -> str:
    known = (language for language, sample in SAMPLES.items() if PurePath(sample.file).suffix == file.suffix.lower())
    return next(known, file.suffix.removeprefix(".").lower() or "plaintext")
