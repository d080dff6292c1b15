"""Four things that are each too much for a careless bridge, in generated projects, with ty. Linux only.

Every answer is held against what the generator knows. Memory is the peak of the gateway's own process.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.measure import GATEWAY, Mcp, Table, committed, cpu_seconds, git, peak_megabytes, scratch

Ask = Callable[..., None]
LIBRARY = "def total(n: int) -> int:\n    return n\n"


def write(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return committed(root)


def users(count: int, calls: int = 1, name: str = "total") -> dict[str, str]:
    text = "import library\n\n" + f"library.{name}(1)\n" * calls
    return {f"package{number // 20}/user{number}.py": text for number in range(count)}


@contextlib.contextmanager
def case(table: Table, title: str, root: Path, wrapper: Sequence[str] = ()) -> Iterator[Ask]:
    with Mcp([*wrapper, GATEWAY, "serve", "--server", "ty"], root).initialize() as gateway:
        pid = gateway.process.pid

        def ask(what: str, expected: str, tool: str, /, **arguments: object) -> None:
            began, before = time.perf_counter(), cpu_seconds(pid)
            answer = gateway.call(tool, **arguments)
            measured = f"{time.perf_counter() - began:.2f} s, ours {cpu_seconds(pid) - before:.2f}"
            right = expected in answer and not answer.startswith(("incomplete", "Error"))
            if what or not right:
                table.row(
                    f"{title}: {what}",
                    measured if right else f"{measured}; {answer[:300]!r} {answer[-200:]!r}",
                    "right",
                    right,
                )

        yield ask
        table.row(f"{title}: memory", f"{peak_megabytes(pid):.0f} MB", "under 100 MB", peak_megabytes(pid) < 100)


def branch_switch(table: Table, root: Path) -> None:
    write(root, {"library.py": LIBRARY + LIBRARY.replace("total", "other"), **users(5000)})
    git(root, "checkout", "-qb", "other")
    write(root, users(5000, name="other"))
    with case(table, "A switch of 5,000 files", root) as ask:
        ask("", "5001 references in 5001 files", "find_references", file_path="library.py", symbol="other")
        git(root, "checkout", "-q", "main")
        ask("the next call", "1 reference in 1 file", "find_references", file_path="library.py", symbol="other")
        ask("checking them all", "no problems in 5000 files checked", "get_diagnostics", since="other")


def many_references(table: Table, root: Path) -> None:
    write(root, {"library.py": LIBRARY, **users(1000, calls=10)})
    with case(table, "10,000 references", root) as ask:
        ask("", "1 definition", "find_definition", symbol="total")
        ask("the first page", "10001 references in 1001 files", "find_references", symbol="total")
        ask("all at once", "package9/user199.py:12:9: ", "find_references", symbol="total", limit=20_000)
        ask("a rename", "10001 edits in 1001 files", "rename_symbol", symbol="total", new_name="amount")
    assert all((root / name).read_text() == text for name, text in users(1000, 10, "amount").items())


def large_file(table: Table, root: Path) -> None:
    body = "".join(f"    n = n + {step}  # One of the steps that a generator has written out.\n" for step in range(14))
    text = "".join(f"def step{number}(n: int) -> int:\n{body}    return n\n\n\n" for number in range(10_200)) + LIBRARY
    assert len(text) > 10_000_000
    write(root, {"library.py": text, **users(1)})
    at = {"file_path": "library.py", "line": text.count("\n") - 1, "column": 5}
    with case(table, "A 10 MB file", root) as ask:
        ask("", "def total(n: int) -> int", "get_info_on_location", **at)
        ask("a warm hover", "def total(n: int) -> int", "get_info_on_location", **at)
        ask("its outline", "10201 symbols", "get_outline", file_path="library.py")
        ask("a rename", "2 edits in 2 files", "rename_symbol", symbol="total", new_name="amount")
        new = "def amount(n: str) -> str:\n    return n"
        ask(
            "a dry run", "+def amount(n: str)", "edit_symbol", symbol="amount", action="replace", text=new, dry_run=True
        )
        ask("edit_symbol", "1 problem added", "edit_symbol", symbol="amount", action="replace", text=new)
    assert (root / "library.py").read_text() == text.removesuffix(LIBRARY) + new + "\n"


def no_watches(table: Table, root: Path) -> None:
    """The limit is lowered in a user namespace, so for nobody else."""
    write(root, {"library.py": LIBRARY, **users(5000)})
    script = 'echo 50 >/proc/sys/user/max_inotify_watches && exec "$@"'
    with case(table, "50 inotify watches for 251 folders", root, ["unshare", "-Ur", "sh", "-c", script, "sh"]) as ask:
        ask("", "5001 references", "find_references", symbol="total")
        for number in range(0, 5000, 20):
            (root / f"package{number // 20}/user{number}.py").write_text("")
        ask("after a write in each", "4751 references", "find_references", symbol="total")
        ask("a warm call", "1 definition", "find_definition", symbol="total")


def main() -> None:
    table = Table("Extremes")

    with scratch() as folder:
        for each in (branch_switch, many_references, large_file, no_watches):
            each(table, folder / each.__name__)
    table.finish()


if __name__ == "__main__":
    main()
