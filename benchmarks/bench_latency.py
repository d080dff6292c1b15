"""Agents' calls on real projects, each beside the same request sent straight to a second copy of the server."""

import itertools
import time
from pathlib import Path

from benchmarks.direct import SETUPS, Direct, Setup
from benchmarks.measure import GATEWAY, Mcp, Table, medians, project, scratch, seconds

FAULT = {"python": "\nfault: int = 'text'\n", "typescript": "\nexport const fault: number = 'text';\n"}


def serve(setup: Setup, root: Path) -> Mcp:
    return Mcp([GATEWAY, "serve", "--server", setup.server], root).initialize()


def cold(table: Table, setup: Setup, root: Path) -> None:
    """Also holds our first answer against the server's own."""
    answers: dict[str, set[str]] = {}

    def ours() -> float:
        began = time.perf_counter()
        with serve(setup, root) as gateway:
            lines = gateway.call("find_references", file_path=setup.library, symbol=setup.symbol).splitlines()[:-1]
            answers["lines"], answers["ours"] = set(lines), {line.partition(": ")[0] for line in lines}
            return time.perf_counter() - began

    def direct() -> float:
        began = time.perf_counter()
        with Direct(setup, root) as server:
            places = [
                (each["uri"].removeprefix(f"{root.as_uri()}/"), each["range"]["start"]) for each in server.references()
            ]
            answers["direct"] = {f"{name}:{at['line'] + 1}:{at['character'] + 1}" for name, at in places}
            return time.perf_counter() - began

    through, straight = medians(7, ours, direct)
    same, count = answers["ours"] == answers["direct"], len(answers["direct"])
    table.row(f"{setup.name}: first call's references", f"{len(answers['ours'])} of {count}", "the server's own", same)
    measured = f"{through:.2f} s, direct {straight:.2f} s"
    table.row(f"{setup.name}: spawn to complete references", measured, "at most 0.5 s over", through - straight <= 0.5)
    size = sum(len(line.encode()) + 1 for line in answers["lines"]) / count
    table.row(f"{setup.name}: size of a reference", f"{size:.0f} bytes", "at most 130", size <= 130)


def warm(table: Table, setup: Setup, root: Path, other: Path) -> None:
    use = {"file_path": setup.user, "line": setup.use[0], "column": setup.use[1]}
    with serve(setup, root) as gateway, Direct(setup, other) as server:

        def compare(rounds: int, tool: str, arguments: dict[str, object], direct: object) -> tuple[float, float, str]:
            assert callable(direct)
            samplers = (lambda: seconds(lambda: gateway.call(tool, **arguments)), lambda: seconds(direct))
            medians(rounds // 4, *samplers)
            through, straight = (1000 * each for each in medians(rounds, *samplers))
            return through, straight, f"{through:.2f} ms, direct {straight:.2f} ms"

        for method, tool in (("hover", "get_info_on_location"), ("definition", "find_definition")):
            assert setup.symbol in gateway.call(tool, **use)
            through, straight, measured = compare(400, tool, use, lambda m=method: server.at(m, setup.user, *setup.use))
            table.row(f"{setup.name}: warm {method}", measured, "at most 0.5 ms over", through - straight <= 0.5)

        target: dict[str, object] = {"file_path": setup.library, "symbol": setup.symbol}
        through, straight, measured = compare(100, "find_references", target, server.references)
        met = through <= max(1.2 * straight, straight + 1)
        table.row(f"{setup.name}: warm references", measured, "at most 1.2 times, or 1 ms over", met)

        clean = (root / setup.user).read_text()
        ours, theirs = (itertools.cycle([FAULT[setup.language], ""]) for _ in range(2))

        def through_gateway() -> None:
            (root / setup.user).write_text(clean + (fault := next(ours)))
            assert (f":{clean.count(chr(10)) + 2}:" in gateway.call("get_diagnostics", file_path=setup.user)) == bool(
                fault
            )

        def straight_to_server() -> None:
            (other / setup.user).write_text(clean + next(theirs))
            server.sync(setup.user)
            server.diagnostics(setup.user)

        through, straight = medians(60, lambda: seconds(through_gateway), lambda: seconds(straight_to_server))
        measured = f"{through * 1e3:.1f} ms, direct {straight * 1e3:.1f} ms"
        table.row(f"{setup.name}: write to right diagnostics", measured, "at most 1.5 times", through <= 1.5 * straight)


def main() -> None:
    table = Table("Beside the server itself")
    with scratch() as folder:
        for setup in SETUPS:
            root, other = (project(setup.project, folder / f"{setup.server}-{side}") for side in ("ours", "direct"))
            cold(table, setup, root)
            warm(table, setup, root, other)
    table.finish()


if __name__ == "__main__":
    main()
