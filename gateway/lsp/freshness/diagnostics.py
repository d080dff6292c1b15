"""Getting the diagnostics of a document as it is now: by pull, by waiting for the matching push, or by both."""

import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.document import Document
from gateway.lsp.process.capabilities import PULL
from gateway.lsp.process.connection import Connection
from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import path_to_uri, uri_to_path
from gateway.runtime.tasks import plain_nursery

_MARGIN_SECONDS: Final = 0.1
_SURVEY: Final = "workspace/diagnostic"


async def diagnose(connection: Connection, document: Document) -> list[Json]:
    """A document's diagnostics, in the way that the server's description names."""
    await connection.idle()
    mode, pushes = connection.server.diagnostics, connection.pushes
    if mode in ("push", "save"):
        return await pushed(connection, document)

    def pullable() -> bool:
        return connection.capabilities.options(PULL) is not None

    def has_pushed() -> object:
        """From a server that is described as pulled, a push about another file promises none about this one."""
        return pushes.owed[document.path].count if mode == "pull" else pushes.seen

    if not pullable():  # It may be about to register.
        await connection.until(lambda: pullable() or has_pushed())
    if not pullable():
        return await pushed(connection, document)
    items = await pull(connection, document)
    return merge(items, await pushed(connection, document)) if mode == "auto" and pushes.seen else items


async def pull(connection: Connection, document: Document | Path) -> list[Json]:
    params = {"textDocument": {"uri": path_to_uri(document)}} if isinstance(document, Path) else document.params()
    return list((await connection.peer.request(PULL, params | _identifier(connection)))["items"] or ())


def _identifier(connection: Connection) -> Json:
    identifier = (connection.capabilities.options(PULL) or {}).get("identifier")
    return {"identifier": identifier} if identifier else {}


def offers_survey(connection: Connection) -> bool:
    return bool((connection.capabilities.options(PULL) or {}).get("workspaceDiagnostics"))


async def survey(connection: Connection, take: Callable[[Path, list[Json]], Awaitable[None]]) -> None:
    """Pull the diagnostics of the whole workspace. They come in parts, so that they are never all in memory."""
    parts: deque[Json] = deque()
    token, has_ended = f"gateway-survey-{id(parts)}", False
    # With nothing to report a server may hold the request until there is. It must tell us that this file has nothing.
    absent = {"uri": path_to_uri(connection.root / "no such file"), "value": "gateway"}
    params = {"previousResultIds": [absent], "partialResultToken": token} | _identifier(connection)

    async def ask() -> None:
        nonlocal has_ended
        parts.append(await connection.peer.request(_SURVEY, params))
        has_ended = True
        connection.news.fire()

    connection.partial_results[token] = parts
    try:
        async with plain_nursery() as nursery:
            nursery.start_soon(ask)
            while parts or not has_ended:
                await connection.until(lambda: parts or has_ended)
                for item in parts.popleft()["items"] if parts else ():
                    if item["items"] and (path := uri_to_path(item["uri"])):
                        await take(path, item["items"])
    finally:
        del connection.partial_results[token]


async def pushed(connection: Connection, document: Document) -> list[Json]:
    """Wait for the push about this text. If another file has changed since it was sent, send it anew, for a new one."""
    path, pushes = document.path, connection.pushes
    if pushes.owed[path].epoch != connection.documents.epoch:
        connection.documents.resend(path)
        connection.documents.save_if_on_disk(path)
    await connection.until(lambda: pushes.owed[path].count)
    # Without a version, that push may be an instalment, or about an earlier text. Or the server has folded several
    # changes into one, and no more will come: so wait only about as long as it usually takes.
    while not pushes.versioned and not (owed := pushes.owed[path]).settled:
        latest, due = pushes.latest[path], owed.sent + 1.5 * pushes.latency if owed.unanswered else 0
        with trio.move_on_at(max(due, owed.last_push) + _MARGIN_SECONDS) as quiet:
            await connection.until(lambda: pushes.latest[path] is not latest)  # noqa: B023
        if quiet.cancelled_caught and owed.count:
            owed.unanswered, owed.settled = [], True
        await connection.until(lambda: pushes.owed[path].count)
    return pushes.latest[path].items()


def merge(*lists: Iterable[Json]) -> list[Json]:
    """The diagnostics of all lists without repeats, since a server may give one problem by both pull and push."""
    unique: dict[object, Json] = {}
    for items in lists:
        for item in items:
            start = item["range"]["start"]
            unique.setdefault((start["line"], start["character"], item.get("code"), str(item["message"])), item)
    return list(unique.values())


def without_preface(items: list[Json], name: str) -> list[Json]:
    """The diagnostics of a text with one more line at its start, for the text without. Messages may name the file."""
    named = re.compile(rf"\b({re.escape(name)}):(\d+)")
    return [
        item
        | {"range": {end: at | {"line": at["line"] - 1} for end, at in item["range"].items()}}
        | {"message": named.sub(lambda place: f"{place[1]}:{int(place[2]) - 1}", item["message"])}
        for item in items
        if item["range"]["start"]["line"]
    ]
