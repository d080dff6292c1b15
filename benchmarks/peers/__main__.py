"""Runs every job on both projects, and prints the table."""

import argparse
import contextlib
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.direct import SETUPS, Setup
from benchmarks.measure import project, scratch
from benchmarks.peers import calls, memory, renames, writes
from benchmarks.peers.agent_lsp import AgentLsp
from benchmarks.peers.cclsp import Cclsp
from benchmarks.peers.chart import chart
from benchmarks.peers.contestant import Contestant
from benchmarks.peers.floor import Floor
from benchmarks.peers.ours import Gateway
from benchmarks.peers.processes import contained
from benchmarks.peers.results import Cell, Rows, table
from benchmarks.peers.serena import Serena

DOCS = Path(__file__).parents[2] / "docs"
MARKERS = re.compile(r"(?s)(?<=<!-- make bench-peers-docs -->\n).*?(?=<!-- end -->)")


def _enter(kind: type[Contestant], setup: Setup, folder: Path) -> Contestant:
    home = folder / f"{kind.name}-{setup.project}"
    home.mkdir()
    added = writes.files(setup.language) | renames.files(setup.language)
    root = project(setup.project, folder / "work" / home.name, {file: data.decode() for file, data in added.items()})
    contestant = kind(setup, root, home)
    contestant.install()
    return contestant


@contextlib.contextmanager
def _stage(title: str) -> Iterator[None]:
    began = time.perf_counter()
    with contained():
        yield
    print(f"{title}: {time.perf_counter() - began:.0f} s", file=sys.stderr)


def _each_alone(contestants: Sequence[Contestant], job: Callable[[Contestant], dict[str, Cell]]) -> Rows:
    rows = Rows()
    for each in contestants:
        with contained():
            for title, cell in job(each).items():
                rows.setdefault(title, {})[each.name] = cell
            each.stop()
    return rows


def _measure(setup: Setup, folder: Path) -> Rows:
    with _stage(f"{setup.name}: setting up"):
        contestants = [_enter(kind, setup, folder) for kind in (Gateway, Serena, Cclsp, AgentLsp, Floor)]
    with _stage(f"{setup.name}: cold starts"):
        cold = calls.cold(contestants)
    with _stage(f"{setup.name}: two agents"):
        shared = _each_alone(contestants, memory.measure)
    with _stage(f"{setup.name}: warm calls and writes"):
        for each in contestants:
            each.attempt(each.start)
        warm, written = calls.warm(contestants), writes.measure(contestants)
        for each in contestants:
            each.stop()
    with _stage(f"{setup.name}: renames"):
        renamed = _each_alone(contestants, renames.measure)
    return written | renamed | cold | warm | shared


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument(
        "--docs", action="store_true", help="also rewrite docs/performance.md's table and docs/peers.svg"
    )
    parser.add_argument(
        "--answers", type=Path, metavar="FILE", help="keep every answer there, to check the verdicts by"
    )
    options, page = parser.parse_args(), DOCS / "performance.md"
    if options.docs and not MARKERS.search(page.read_text()):
        parser.error(f"{page} lacks the lines <!-- make bench-peers-docs --> and <!-- end -->")
    if options.answers:
        logging.basicConfig(filename=options.answers, filemode="w", level=logging.INFO, format="%(message)s")
    with scratch() as folder:
        projects = {setup.name: _measure(setup, folder) for setup in SETUPS if setup.server != "ty"}
    print(table(projects))
    if options.docs:
        page.write_text(MARKERS.sub(lambda _: table(projects), page.read_text()))
        (DOCS / "peers.svg").write_text(chart(projects))


if __name__ == "__main__":
    main()
