"""Which program judges each project of a root, without starting any."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from gateway.lsp.calls.state import CallState
from gateway.lsp.process.launch import Launch, Seat
from gateway.protocol.errors import GatewayError


class Assignment(msgspec.Struct):
    """One process of a server, running or not, and what it is for."""

    server: str
    root: Path
    program: str = ""
    toolchain: str = ""
    """The compiler or the environment, for people."""
    lack: str = ""
    """What must be installed before the server can run; empty if nothing."""
    is_asked_for: bool = False
    """Whether the project asks for this server, which is lacking, while another serves its files."""
    projects: list[Path] = []
    files: list[Path] = []
    version: str = ""
    """The version that the server reports, once it runs."""
    is_started: bool = False


def survey(call: CallState, root: Path, paths: Iterable[Path]) -> list[tuple[Seat, Assignment]]:
    found: list[tuple[object, Seat, Assignment]] = []
    by_seat: dict[Seat, Assignment] = {}

    def assigned(seat: Seat) -> Assignment:
        key, own = assignment(seat, call)
        if not (same := next((each for known, _, each in found if known == key), None)):
            found.append((key, seat, same := own))
        same.projects += [] if seat.project in same.projects else [seat.project]
        return same

    for path in paths:
        selection = call.selection(path, root)
        for seat in dict.fromkeys([*selection.active, *selection.formatters, *(seat for seat, _ in selection.lacking)]):
            if seat not in by_seat:
                by_seat[seat] = assigned(seat)
                by_seat[seat].is_asked_for |= bool(by_seat[seat].lack and selection.active)
            by_seat[seat].files.append(path)
    return [(seat, each) for _, seat, each in found]


def assignment(seat: Seat, call: CallState) -> tuple[object, Assignment]:
    """A key and an assignment for a seat. The key is equal for all seats that share a process."""
    own, env = Assignment(seat.server.name, seat.root), call.client.env
    try:
        launch = Launch(seat, env)
    except GatewayError as error:
        own.lack = str(error)
        return (own.server, own.lack), own
    own.program, own.toolchain = seat.program(env) or "", launch.toolchain.about
    if status := call.pool.status_of(launch):
        own.version, own.is_started = status.version, True
    return launch.key, own
