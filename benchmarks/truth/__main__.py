"""The command line: runs the chosen parts on the chosen projects, and exits with 1 if a target was missed."""

import argparse
import sys

from benchmarks.measure import TOOLS, scratch
from benchmarks.truth import breakage, large_changes, own_text, reach, refactorings, references, speed, toolchains
from benchmarks.truth.projects import PROJECTS, Project
from benchmarks.truth.report import Report
from benchmarks.truth.repositories import REPOSITORIES
from benchmarks.truth.session import keep_offline, sessions

PARTS = {
    "references": ("References, against the judges", references.run),
    "speed": ("References, beside the server asked directly", speed.run),
    "refactorings": ("Refactorings, against the projects' tests and builds", refactorings.run),
    "signatures": ("Changes of signature, against the projects' tests and builds", large_changes.signatures),
    "moves": ("Moves of a definition, against the projects' tests and builds", large_changes.moves),
    "unused": ("Dead code, against what the tests run and the compilers know", reach.unused),
    "impact": ("The tests to run, against those that reach a function", reach.impact),
    "breakage": ('"What did I break?", against the batch checkers', breakage.run),
    "own-text": ("Each definition replaced with its own text", own_text.run),
}
TOOLCHAINS = "toolchains"
"""The one part that has repositories of its own, and leaves the choice of servers to the gateway."""


def main() -> None:
    names = [project.name for project in (*PROJECTS, *REPOSITORIES)]
    servers = list(dict.fromkeys(server for project in PROJECTS for server in project.servers))
    words = [*PARTS, TOOLCHAINS, *names, *servers]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.truth")
    parser.add_argument("only", nargs="*", help=f"parts, projects and servers; by default all: {', '.join(words)}")
    parser.add_argument("--count", type=int, help="how many symbols or changes; by default each part's own number")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--at", type=Project.at, help="the folder of a project of yours, in place of the sample projects"
    )
    options = parser.parse_args()

    def chosen(kind: list[str]) -> list[str]:
        return [word for word in kind if word in options.only] or kind

    projects = [options.at] if options.at else [project for project in PROJECTS if project.name in chosen(names)]
    named = set(servers) & set(options.only)
    pairs = [(project, server) for project in projects for server in project.servers if server in named or not named]
    parts = chosen([*PARTS, TOOLCHAINS])
    repositories = [each for each in REPOSITORIES if each.name in chosen(names) and TOOLCHAINS in parts]
    repositories = [] if named or options.at else repositories
    if unknown := [word for word in options.only if word not in words]:
        parser.error(f"{unknown[0]} is none of: {', '.join(words)}")
    if not (pairs or repositories):
        parser.error("none of these servers serves one of these projects")
    if options.count is not None and options.count < 1:
        parser.error("--count must be at least 1")
    if absent := [
        it.name for it in (*(project for project, _ in pairs), *repositories) if not (TOOLS / it.stamp).exists()
    ]:
        parser.error(f"{absent[0]} is not installed: run `make truth`, or name other projects")

    met = True
    with scratch() as folder:
        keep_offline(folder)
        for title, run in (PARTS[part] for part in parts if part in PARTS and pairs):
            report = Report(f"{title} (seed {options.seed})")
            try:
                run(report, sessions(folder, pairs), options.count, options.seed)
            finally:
                met &= report.close()
        if repositories:
            report = Report(f"Repositories of several projects, against their own checkers (seed {options.seed})")
            try:
                toolchains.run(report, folder, repositories, options.count, options.seed)
            finally:
                met &= report.close()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
