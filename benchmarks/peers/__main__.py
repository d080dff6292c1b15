"""Runs the judged tasks and the timed jobs, and prints their tables."""

import argparse
import contextlib
import functools
import logging
import multiprocessing
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.direct import SETUPS, Setup
from benchmarks.measure import project, scratch
from benchmarks.peers import calls, judged, memory, renames, writes
from benchmarks.peers.agent_lsp import AgentLsp
from benchmarks.peers.cclsp import Cclsp
from benchmarks.peers.chart import chart
from benchmarks.peers.contestant import Contestant
from benchmarks.peers.floor import Floor
from benchmarks.peers.ours import Gateway
from benchmarks.peers.processes import contained
from benchmarks.peers.results import Cell, Rows, table
from benchmarks.peers.serena import Serena
from benchmarks.peers.text_search import Grep
from benchmarks.truth.projects import PROJECTS, Project
from benchmarks.truth.session import keep_offline, sessions

DOCS = Path(__file__).parents[2] / "docs"
PARTS = ["judged", "timed"]
_JUDGED = ("flask", "click", "rxjs")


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


def _scores(folder: Path, count: int, one: Project) -> dict[str, judged.Score]:
    """A project has the last of its servers, which for Python is pyright, the one that all peers support."""
    with _stage(f"{one.name}: judged tasks"):
        kinds = Gateway, Serena, Cclsp, AgentLsp, Grep
        (scores,) = [judged.measure(session, kinds, count) for session in sessions(folder, [(one, one.servers[-1])])]
    print(table({one.name: judged.rows(scores)}), file=sys.stderr)
    return scores


def _judged(folder: Path, projects: Sequence[Project], count: int) -> str:
    """The projects run side by side, since most of the time goes to waiting for a peer."""
    scores = defaultdict[str, judged.Score](judged.Score)
    with ProcessPoolExecutor(len(projects), multiprocessing.get_context("fork")) as pool:
        for found in pool.map(functools.partial(_scores, folder, count), projects):
            for name, score in found.items():
                scores[name].add(score)
    return table({", ".join(each.name for each in projects): judged.rows(scores)})


def _timed(folder: Path, draws: bool) -> str:
    projects = {setup.name: _measure(setup, folder) for setup in SETUPS if setup.server != "ty"}
    if draws:
        (DOCS / "peers.svg").write_text(chart(projects))
    return table(projects)


def _place_of(part: str) -> re.Pattern[str]:
    return re.compile(rf"(?s)(?<=<!-- make bench-peers-docs ONLY={part} -->\n).*?(?=<!-- end -->)")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--docs", action="store_true", help="also rewrite the tables and the chart in docs/")
    parser.add_argument("--answers", type=Path, metavar="FILE", help="keep every answer there, to check verdicts by")
    parser.add_argument("--count", type=int, default=judged.COUNT, help="how many of each judged task in each project")
    parser.add_argument("--at", type=Project.at, action="append", help="a project of yours, for the judged tasks")
    options, page = parser.parse_args(), DOCS / "performance.md"
    parts = [options.only] if options.only else PARTS
    if options.docs and (absent := [part for part in parts if not _place_of(part).search(page.read_text())]):
        parser.error(f"{page} lacks the lines <!-- make bench-peers-docs ONLY={absent[0]} --> and <!-- end -->")
    if options.answers:
        logging.basicConfig(filename=options.answers, filemode="w", level=logging.INFO, format="%(message)s")
    projects = options.at or [each for each in PROJECTS if each.name in _JUDGED]
    with scratch() as folder:
        keep_offline(folder)
        for part in parts:
            text = _judged(folder, projects, options.count) if part == "judged" else _timed(folder, options.docs)
            print(text)
            if options.docs:
                page.write_text(text.join(_place_of(part).split(page.read_text())))


if __name__ == "__main__":
    main()
