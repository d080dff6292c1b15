"""Does `find_references` list every use that a judge knows, and how much does it show beside grep?"""

import os
from collections.abc import Iterable
from urllib.parse import unquote, urlparse

from benchmarks.truth.projects import grep
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import ALL, Session
from benchmarks.truth.symbols import Place, Symbol

COUNT = 200


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    sizes = [_hold(report, session, session.judge.sample(count or COUNT, seed)) for session in sessions]
    shown, grepped = map(sum, zip(*sizes, strict=True))
    report.row("In all: lines shown, beside `git grep -w`", share(shown, grepped), "at most half", shown <= grepped / 2)


def _hold(report: Report, session: Session, sample: dict[Symbol, list[Place]]) -> tuple[int, int]:
    """Report one session's figures, and return how many lines the gateway and grep show."""
    missing: list[tuple[Symbol, Place]] = []
    incomplete = shown = possible = grepped = 0
    with session.gateway() as gateway:
        for symbol, uses in sample.items():
            answer = gateway.ask("find_references", **symbol.target, limit=ALL)
            entries = answer.entries()
            listed = {(path, line) for path, line, _ in entries}
            missing += [(symbol, use) for use in uses if (use.path, use.line) not in listed]
            if answer.shortfall:
                incomplete += 1
                report.case(f"{session}: incomplete or failed", f"{symbol}: {answer.shortfall}")
            shown += len(entries)
            possible += sum(is_possible for _, _, is_possible in entries)
            grepped += len(grep(session.root, symbol.name))

    apart = _typed_as_unrelated(session, missing)
    for symbol, use in missing:
        kind = "typed as an unrelated class's method" if (symbol, use) in apart else "not listed"
        code = (session.root / use.path).read_text().split("\n")[use.line - 1].strip()
        report.case(f"{session}: {kind}", f"{symbol} at {use}: `{code}`")
    missed = [symbol for symbol, use in missing if (symbol, use) not in apart]
    measured = f"{share(len(missed), sum(map(len, sample.values())))}, for {len(set(missed))} of {len(sample)} symbols"
    report.row(f"{session}: real uses that are not listed", measured, "0", not missed)
    if apart:
        report.figure(f"{session}: more, typed as an unrelated class's method", str(len(apart)))
    met = incomplete <= len(sample) * 0.02
    report.row(f"{session}: answers that are incomplete or failed", share(incomplete, len(sample)), "at most 2%", met)
    report.figure(f"{session}: lines shown, beside `git grep -w`", share(shown, grepped))
    report.figure(f"{session}: lines that are only possible", share(possible, shown))
    return shown, grepped


def _typed_as_unrelated(session: Session, missing: list[tuple[Symbol, Place]]) -> set[tuple[Symbol, Place]]:
    """Those of the uses from which the server itself leads only to methods of unrelated classes."""
    if not (missing and session.has_direct):
        return set()
    with session.direct() as server:

        def is_unrelated(symbol: Symbol, use: Place) -> bool:
            places = []
            for found in server.at("definition", *use) or ():
                path, start = unquote(urlparse(found["uri"]).path), found["range"]["start"]
                places.append(Place(os.path.relpath(path, session.root), start["line"] + 1, start["character"] + 1))
            return bool(places) and all(session.judge.is_unrelated(symbol, place) for place in places)

        return {(symbol, use) for symbol, use in missing if is_unrelated(symbol, use)}
