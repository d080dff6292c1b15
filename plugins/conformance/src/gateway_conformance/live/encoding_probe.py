"""Finds a server that ignores the agreed encoding, without knowing its language.

The document has two lines that are the same but for emoji in the second. Counted in characters, the answers about a
name on each must be the same. An answer counts only if the plain line's is the same before and after it.
"""

import json
from collections.abc import Iterator
from typing import Any, Final

import trio

from gateway_conformance.engine.mirror import CODECS, column
from gateway_conformance.engine.session import dig
from gateway_conformance.live.client import Client

_QUESTIONS: Final[dict[str, dict[str, Any]]] = {
    "textDocument/definition": {},
    "textDocument/hover": {},
    "textDocument/documentHighlight": {},
    "textDocument/references": {"context": {"includeDeclaration": True}},
    "textDocument/prepareRename": {},
    "textDocument/rename": {"newName": "renamed"},
}
_QUIET: Final = 1
_ATTEMPTS: Final = 3


async def judge(client: Client) -> bool:
    """Returns whether the server said enough to be judged. While it loads, it may know the name and forget it again."""
    for _ in range(_ATTEMPTS):
        if not await warm_up(client):
            break
        if await _compare(client):
            return True
    return False


async def warm_up(client: Client) -> bool:
    """Wait until the server knows the name, or else has fallen silent with no work in progress."""
    peer, tokens = client.peer, client.session.tokens
    with trio.move_on_after(client.subject.timeout) as waiting:
        while True:
            await peer.until(lambda: all(token.stage != "running" for token in tokens.values()), client.subject.timeout)
            with trio.CancelScope(shield=True):  # Each request has its own time limit.
                for method in filter(client.serves, _QUESTIONS):
                    if await _gist(client, method, 0):
                        return True
            if waiting.cancel_called or not await peer.speaks(_QUIET):
                break
    return False


async def _compare(client: Client) -> bool:
    layout, judged = client.layout, False
    if not layout.has_twin or client.session.encoding not in CODECS:
        return False
    for is_typed in (False, True):
        if is_typed:  # The range of a change may be misread even where a position is not.
            start = layout.lines[layout.line].rfind(" ", 0, layout.column) + 1
            if not all(client.insert(layout.line + down, start, " " * 8) for down in (0, 1)):
                break
            layout.column += 8
        for method in filter(client.serves, _QUESTIONS):
            expected, found, again, confirmed = [await _gist(client, method, down) for down in (0, 1, 0, 1)]
            if expected and (expected, found) == (again, confirmed):
                judged = True
                client.peer.recorder.event("comparison", method=method, expected=expected, found=found)
                if found != expected:
                    return True
    return judged


async def _gist(client: Client, method: str, down: int) -> str:
    """What an answer says, in words that do not depend on which of the two lines was asked about."""
    layout = client.layout
    position = client.at(layout.line + down, layout.column + min(1, len(layout.name)))
    result = await client.request(method, client.named | {"position": position} | _QUESTIONS[method])
    labels = {layout.line + down: "this line", layout.line + 1 - down: "its twin"} if layout.has_twin else {}
    places = set()
    for line, start, end in _ranges(result):
        if line in labels and client.session.encoding in CODECS:
            text = layout.lines[line].rstrip("\r\n")
            start, end = (column(text, offset, client.session.encoding)[0] for offset in (start, end))
        places.add(f"characters {start}-{end} of {labels.get(line, f'line {line}')}")
    if method == "textDocument/hover" and layout.name in json.dumps(dig(result, "contents")):
        places.add(f"a text about {layout.name}")
    return ", ".join(sorted(places))


def _ranges(result: Any) -> Iterator[tuple[int, int, int]]:
    """The line, start and end of each range that lies on one line."""
    stack = [result]
    while stack:
        value = stack.pop()
        numbers = [dig(value, path) for path in ("start.line", "end.line", "start.character", "end.character")]
        if all(type(number) is int and number >= 0 for number in numbers):
            if numbers[0] == numbers[1]:
                yield numbers[0], numbers[2], numbers[3]
        elif type(value) in (dict, list):
            stack += value.values() if type(value) is dict else value
