"""`test`: the sessions that a server is put through, each in a process of its own.

The client breaks some rules on purpose, so only the findings against the server count.
"""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Final

import msgspec
import trio

from gateway_conformance.engine.session import dig
from gateway_conformance.live import encoding_probe
from gateway_conformance.live.client import Client, Stopped, started
from gateway_conformance.live.endpoint import Json
from gateway_conformance.live.feature_sweep import questions, sweep
from gateway_conformance.live.output import Output
from gateway_conformance.live.samples import Subject
from gateway_conformance.rules.requests import MADE_UP, SETTLED
from gateway_conformance.spec.templates import everything

_CONTENT_TYPE: Final = b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"


class Outcome(msgspec.Struct):
    server: str = ""
    """The server's name and version, as it gives them."""
    encodings: dict[str, bool] = {}
    """Each encoding that the server agreed to, and whether its use could be judged."""
    startup: float = 0
    """The longest that it has taken to answer `initialize`, in seconds."""
    stopped: str = ""
    """Why the run ended early."""

    def notes(self, subject: Subject) -> Iterator[str]:
        if self.stopped:
            yield f"incomplete: {self.stopped}, so the run ended there"
        yield f"tested {self.server or subject.command[0]} on {subject.file.name} ({subject.language})"
        if judged := [name for name, is_judged in self.encodings.items() if is_judged]:
            yield f"positions after emoji were compared in {', '.join(judged)}"
        if unjudged := [name for name in self.encodings if name not in judged]:
            yield (
                f"positions in {', '.join(unjudged)} were not compared, for lack of answers about a name after emoji: "
                "see --language and --file"
            )


async def run(subject: Subject, output: Output) -> Outcome:
    outcome = Outcome()
    for name, script in RUNS.items():
        try:
            async with started(subject, output.recorder(f"run #{name}")) as client:
                await script(client, outcome)
        except Stopped as stopped:
            outcome.stopped = str(stopped)
            break
        if client.code is None and client.session.exited:
            outcome.stopped = "the server did not end at exit"
            break
    return outcome


async def _begin(client: Client, encoding: str) -> None:
    capabilities = everything(client.session.model)
    capabilities.setdefault("general", {})["positionEncodings"] = list(dict.fromkeys([encoding, "utf-16"]))
    await client.initialize(capabilities)
    client.open()


def _features_in(encoding: str) -> Callable[[Client, Outcome], Awaitable[None]]:
    async def script(client: Client, outcome: Outcome) -> None:
        began = trio.current_time()
        await _begin(client, encoding)
        outcome.startup = max(outcome.startup, trio.current_time() - began)
        name, version = dig(client.info, "name"), dig(client.info, "version")
        outcome.server = " ".join(part for part in (name, version) if type(part) is str and len(part) < 80)
        if client.session.encoding not in outcome.encodings:
            outcome.encodings[client.session.encoding] = await encoding_probe.judge(client)
            await sweep(client, with_tokens=encoding == "utf-16")
        client.tell("textDocument/didClose", client.named)
        await client.leave()

    return script


async def _minimal_client(client: Client, outcome: Outcome) -> None:
    """A client that declares nothing, so that whatever needs a capability is a finding."""
    await client.initialize({})
    client.open()
    await encoding_probe.warm_up(client)
    await sweep(client, with_tokens=False)
    await client.leave()


def _some_questions(client: Client) -> list[tuple[str, Json]]:
    return [*questions(client).items()][:3] or [(MADE_UP, {})]


async def _pending_requests(client: Client, outcome: Outcome) -> None:
    """Requests that are cancelled, and requests that are on their way when `shutdown` comes."""
    await _begin(client, "utf-16")
    peer, asked = client.peer, _some_questions(client)
    for method, params in asked:
        id = peer.ask(method, params)
        peer.notify("$/cancelRequest", {"id": id})
        await client.response(id, f"{method}, which was cancelled")
        peer.notify("$/cancelRequest", {"id": id})  # Too late, which is legal.
    ids = [peer.ask(method, params) for method, params in asked]
    await client.request("shutdown")
    await peer.until(lambda: all(map(peer.is_answered, ids)), SETTLED)
    if not peer.ended:
        await client.exit()


async def _before_initialize(client: Client, outcome: Outcome) -> None:
    """A request that comes too early, then `exit` without `shutdown`."""
    with contextlib.suppress(Stopped):  # The client broke the rules first, so this is no reason to stop.
        id = client.peer.ask("textDocument/hover", client.named | {"position": client.at(0, 0)})
        await client.response(id, "an early request", SETTLED + 4 * outcome.startup)
        await _begin(client, "utf-16")
        await client.exit()


async def _after_shutdown(client: Client, outcome: Outcome) -> None:
    await _begin(client, "utf-16")
    await client.request("shutdown")
    with contextlib.suppress(Stopped):
        await client.request(*_some_questions(client)[0])
        await client.exit()


async def _error_paths(client: Client, outcome: Outcome) -> None:
    """What is legal but unusual, and what a server has to refuse or ignore. Each request needs some response."""
    await _begin(client, "utf-16")
    peer, (method, params) = client.peer, _some_questions(client)[0]
    await client.response(peer.ask(method, params, id="a string"), f"{method} with a string as id")
    await client.response(peer.ask(method, params, header=_CONTENT_TYPE), f"{method} with a Content-Type")
    await client.request(method, params | {"gatewayConformance": {"unknown": "property"}})
    await client.request(method, params | {"position": {"line": client.layout.line, "character": 100_000}})
    await client.request(
        method,
        params | {"textDocument": {"uri": client.uri.rpartition("/")[0] + "/absent" + client.subject.file.suffix}},
    )
    for made_up in (f"$/{MADE_UP}", MADE_UP):
        peer.notify(made_up, {})
        await client.request(made_up, {})
    await client.response(peer.ask(method, {}), f"{method} with invalid params")
    await client.leave()


RUNS: Final = {
    "utf-16": _features_in("utf-16"),
    "utf-8": _features_in("utf-8"),
    "utf-32": _features_in("utf-32"),
    "minimal-client": _minimal_client,
    "pending-requests": _pending_requests,
    "before-initialize": _before_initialize,
    "after-shutdown": _after_shutdown,
    "error-paths": _error_paths,
}
