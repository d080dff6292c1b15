"""The batch checker behind each server, run as a project would run it: whole, and incremental where it can be."""

import functools
import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Error(NamedTuple):
    path: str
    line: int
    message: str


class Outcome(NamedTuple):
    errors: list[Error]
    judges: Callable[[str], bool] = lambda path: True
    """Whether the checker has looked at a file."""
    stops_early: bool = False
    """Whether one error may keep it from reporting others that are just as real."""

    def summary(self) -> str:
        return "\n".join(f"{path}:{line}: {message}" for path, line, message in self.errors[:3])


def _output(root: Path, *command: str) -> str:
    env = os.environ | {"PATH": f"{root / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(
        command, cwd=root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def _matches(pattern: str, output: str) -> list[Error]:
    return [Error(path, int(line), message) for path, line, message in re.findall(pattern, output, re.MULTILINE)]


def _has_a_suffix(path: str) -> bool:
    """Python's checkers pass over a script that only its first line marks as Python."""
    return bool(Path(path).suffix)


def ty(root: Path) -> Outcome:
    output = _output(root, "ty", "check", "--output-format", "concise")
    if not re.search(r"(?m)^(Found \d+ diagnostic|All checks passed)", output):
        raise RuntimeError(output)
    return Outcome(_matches(r"^(\S+?):(\d+):\d+: error(.*)", output), _has_a_suffix)


def pyright(root: Path) -> Outcome:
    """Its server checks any file that it is asked about, so the folder is named, which overrides `include`."""
    output = _output(root, "pyright", "--outputjson", ".")
    items = json.loads(output[output.index("{") :])["generalDiagnostics"]
    return Outcome(
        [
            Error(os.path.relpath(item["file"], root), item["range"]["start"]["line"] + 1, item["message"])
            for item in items
            if item["severity"] == "error" and "range" in item
        ],
        _has_a_suffix,
    )


def tsc(root: Path) -> Outcome:
    """After a syntax error it reports nothing else. With `stripInternal`, it misses a change of an internal name."""
    state = "--incremental", "--tsBuildInfoFile", str(_tsc_state(root))
    output = _output(root, "tsc", *state, "--stripInternal", "false", "--pretty", "false")
    return Outcome(_matches(r"^(\S+?)\((\d+),\d+\): error (.*(?:\n .*)*)", output))


def _tsc_state(root: Path) -> Path:
    return root.parent / "tsbuildinfo"


def forget(root: Path) -> bool:
    """Make the next check start from nothing. Returns whether that is any different.

    After a file is deleted, an incremental `tsc` can repeat the errors that the run before found in other files.
    """
    had_state = _tsc_state(root).exists()
    _tsc_state(root).unlink(missing_ok=True)
    return had_state


def go(root: Path) -> Outcome:
    """It builds the tests too and runs none. It does not look at the users of a package that has failed."""
    output = _output(root, "go", "test", "-vet=off", "-gcflags=-e", "-exec", "true", "./...")
    errors = {
        each._replace(path=os.path.normpath(each.path)) for each in _matches(r"^(\S+\.go):(\d+):\d+: (.*)", output)
    }
    failed = {(os.path.dirname(each.path), each.path.endswith("_test.go")) for each in errors}
    has_ended = "failed]" not in output

    @functools.cache
    def judges(path: str) -> bool:
        if str((root / path).parent) not in _output(root, "go", "list", "-e", "-f", "{{.Dir}}", "./...").split():
            return False  # As in `_examples`, or in another module.
        listed = _output(
            root,
            "go",
            "list",
            "-e",
            "-f",
            "{{range .IgnoredGoFiles}}{{$.Dir}}/{{.}} {{end}}",
            f"./{os.path.dirname(path)}",
        )
        left_out = listed.split()
        is_first = (os.path.dirname(path), False) in failed and not path.endswith("_test.go")
        return f"{root}/{path}" not in left_out and (has_ended or is_first or any(it.path == path for it in errors))

    return Outcome(sorted(errors), judges)


def rustc_errors(root: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each error's message, with its main span, of those that lie in the project."""
    options = "--offline", "--workspace", "--all-targets", "--keep-going", "--message-format=json"
    output = _output(root, "cargo", "check", *options)
    if '"reason":"build-finished"' not in output:
        return [(output.strip(), {"file_name": "Cargo.toml", "line_start": 1, "text": []})]
    events = (json.loads(line) for line in output.splitlines() if line.startswith('{"reason":"compiler-message"'))
    errors = (event["message"] for event in events if event["message"]["level"] == "error")
    spans = ((error["message"], span) for error in errors for span in error["spans"] if span["is_primary"])
    return [(message, span) for message, span in spans if not os.path.isabs(span["file_name"])]


def cargo(root: Path) -> Outcome:
    errors = {Error(os.path.normpath(at["file_name"]), at["line_start"], text) for text, at in rustc_errors(root)}
    return Outcome(sorted(errors), stops_early=True)


def java_sources(root: Path) -> list[str]:
    paths = (str(path.relative_to(root)) for path in root.rglob("*.java") if path.name != "module-info.java")
    return sorted(path for path in paths if not path.startswith("target/"))


def javac(root: Path) -> Outcome:
    """With the libraries of $CLASSPATH."""
    options = "-proc:none", "-Xmaxerrs", "100000", "-J-XX:TieredStopAtLevel=1", "-d", str(root.parent / "classes")
    output = _output(root, "javac", *options, *java_sources(root))
    errors = _matches(r"^(\S+\.java):(\d+): error: (.*(?:\n\s*@Override$)?)", output)
    # jdtls puts the error of an `@Override` that overrides nothing on the method below.
    return Outcome([it._replace(line=it.line + it.message.endswith("@Override")) for it in errors], stops_early=True)


def clang(root: Path) -> Outcome:
    """It compiles those of the build's files that exist and are out of date, and links nothing."""
    entries = json.loads((root / "build/compile_commands.json").read_text())
    objects = [re.findall(r" -o (\S+)", each["command"])[0] for each in entries if os.path.exists(each["file"])]
    output = _output(root, "ninja", "-j2", "-k0", "-Cbuild", *objects)
    found = _matches(r"^(\S+?):(\d+):\d+: (?:fatal )?error: (?!too many errors)(.*)", output)
    errors = {each._replace(path=os.path.relpath(root / "build" / each.path, root)) for each in found}
    return Outcome(sorted(each for each in errors if not each.path.startswith("../")), stops_early=True)


CHECKERS: dict[str, Callable[[Path], Outcome]] = {
    "ty": ty,
    "pyright": pyright,
    "typescript": tsc,
    "gopls": go,
    "rust-analyzer": cargo,
    "jdtls": javac,
    "clangd": clang,
}
