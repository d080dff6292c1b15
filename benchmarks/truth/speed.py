"""What does `find_references` cost beside the server asked directly?"""

from collections.abc import Callable, Iterable

from benchmarks.direct import Direct
from benchmarks.measure import medians, seconds
from benchmarks.truth.projects import grep
from benchmarks.truth.report import Report
from benchmarks.truth.session import ALL, Gateway, Session
from benchmarks.truth.symbols import Symbol

COUNT, ROUNDS = 20, 7


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in (each for each in sessions if each.has_direct):
        with session.gateway() as gateway, session.direct() as server:
            _explained(report, session, gateway, server, min(count or COUNT, COUNT), seed)
            if session.project.common and session.server == "ty":
                _common(report, session, gateway, server)


def _samplers(gateway: Gateway, server: Direct, symbol: Symbol) -> tuple[Callable[[], float], Callable[[], float]]:
    def ours() -> None:
        if (answer := gateway.ask("find_references", **symbol.target, limit=ALL)).failed:
            raise RuntimeError(f"{answer.call}: {answer.text}")

    return lambda: seconds(ours), lambda: seconds(lambda: server.at("references", *symbol.place))


def _explained(report: Report, session: Session, gateway: Gateway, server: Direct, count: int, seed: int) -> None:
    """The warm time for symbols of which the server lists every place where the name stands."""
    times = []
    for symbol in session.judge.shuffled(seed):
        # Few names that stand in very many places are explained, and asking costs most for those.
        if not 1 < (places := len(grep(session.root, symbol.name, "-o"))) < 100:
            continue
        try:
            listed = len(server.at("references", *symbol.place) or ())
        except RuntimeError:  # The server does not know the file, as under a build tag that is off.
            continue
        if listed == places:
            ask_gateway, ask_server = _samplers(gateway, server, symbol)
            ask_gateway()
            times.append(medians(ROUNDS, ask_gateway, ask_server))
            if len(times) == count:
                break
    ours, direct = (sum(column) / len(times) for column in zip(*times, strict=True))
    what = f"{session}: warm references, where the server lists every place ({len(times)} symbols)"
    report.row(what, _beside(ours, direct), "at most 1.3 times", ours <= 1.3 * direct)


def _common(report: Report, session: Session, gateway: Gateway, server: Direct) -> None:
    """The times for a name that stands in very many places, once both sides have answered about other names."""
    symbol = next(each for each in session.judge.definitions() if each.dotted == session.project.common)
    what = f"{session}: `{symbol.name}`, in {len(grep(session.root, symbol.name, '-o'))} places"
    samplers = _samplers(gateway, server, symbol)
    ours, direct = medians(1, *samplers)
    report.row(f"{what}, the first call", _beside(ours, direct), "at most 0.5 s more", ours <= direct + 0.5)
    ours, direct = medians(ROUNDS, *samplers)
    report.row(f"{what}, a repeat", _beside(ours, direct), "at most 3 times", ours <= 3 * direct)


def _beside(ours: float, direct: float) -> str:
    return f"{ours * 1000:.1f} ms; direct {direct * 1000:.1f} ms; {ours / direct:.2f} times"
