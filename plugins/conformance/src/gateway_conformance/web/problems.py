"""The diagnostics of the open documents, pushed or pulled, and which documents are due to be pulled again."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Final

from gateway_conformance.engine.findings import Entry
from gateway_conformance.engine.mirror import CODECS, Mirror, column, identity, units
from gateway_conformance.engine.session import Session, dig, is_id
from gateway_conformance.rules.capabilities import serves

PULL: Final = "textDocument/diagnostic"
_REASONS_TO_PULL: Final = (
    *(f"textDocument/did{event}" for event in ("Open", "Change", "Save", "Close")),
    "workspace/didChangeConfiguration",
    "workspace/didChangeWatchedFiles",
    "workspace/diagnostic/refresh",
)
_ASK_AGAIN: Final = (-32801, -32802)
_ATTEMPTS: Final = 3
_MOST_SHOWN: Final = 100
_SEVERITIES: Final = {2: "warning", 3: "information", 4: "hint"}


class Problems:
    """The diagnostics of one run, by each document's `identity`. What a server sends may be of any form."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pushed: dict[str, Any] = {}
        self._pulled: dict[str, Any] = {}
        self._failures: dict[str, str] = {}
        self._pulling: dict[object, str] = {}
        """The document of each open pull, by the request's id."""
        self._due: set[str] = set()
        self._attempts: Counter[str] = Counter()

    def hear(self, entry: Entry) -> None:
        """Take in a message of either side, after the session has."""
        message = entry.message
        method, id = dig(message, "method"), dig(message, "id")
        if method in _REASONS_TO_PULL:  # A change to one document may break any other.
            self._due = set(self._session.opened)
            self._attempts.clear()
            for found in (self._pushed, self._pulled, self._failures):
                for closed in found.keys() - self._due:
                    del found[closed]
        elif method == "textDocument/publishDiagnostics" and type(uri := dig(message, "params.uri")) is str:
            self._pushed[identity(uri)] = dig(message, "params.diagnostics")
        elif method == PULL and is_id(id) and type(uri := dig(message, "params.textDocument.uri")) is str:
            self._pulling[id] = identity(uri)
        elif method is None and entry.sender == "server" and is_id(id) and id in self._pulling:
            self._answered(self._pulling.pop(id), message)

    def _answered(self, document: str, response: Any) -> None:
        self._failures.pop(document, None)
        if dig(response, "error.code") in _ASK_AGAIN and self._attempts[document] < _ATTEMPTS:
            self._due.add(document)
        elif dig(response, "error") is not None:
            self._pulled[document], self._failures[document] = [], str(dig(response, "error.message"))
        elif dig(response, "result.kind") != "unchanged":
            self._pulled[document] = dig(response, "result.items")

    @property
    def _pulls(self) -> bool:
        session = self._session
        is_up = session.initialized and not session.shutdown
        return is_up and not session.lacks("textDocument.diagnostic") and serves(session, PULL)

    def due(self) -> Iterator[dict[str, Any]]:
        """The params of the pulls to send now: one at a time for each document."""
        session = self._session
        for document in sorted(self._due.difference(self._pulling.values())) if self._pulls else ():
            self._due.remove(document)
            self._attempts[document] += 1
            name = dig(session.ever_registered.get(PULL) or dig(session.server, "diagnosticProvider"), "identifier")
            yield {"textDocument": {"uri": session.opened[document]}} | ({"identifier": name} if name else {})

    def state(self, uri: str) -> dict[str, Any]:
        """What the page shows at a document. `note` says why the list may not be the whole truth."""
        document, note = identity(uri), ""
        lists = [found[document] for found in (self._pulled, self._pushed) if type(found.get(document)) is list]
        shown = (self._shown(item, self._session.document(uri)) for items in lists for item in items)
        problems = sorted({str(each): each for each in shown}.values(), key=lambda each: each["start"])
        if document in self._failures:
            note = f"The pull failed: {self._failures[document]}"
        elif document in self._pulling.values() or not lists:
            note = "Waiting for diagnostics."
            note += " The server may first need your answer, below." * bool(self._session.pending["server"])
        elif len(problems) > _MOST_SHOWN:
            note = f"{len(problems) - _MOST_SHOWN} more are in the traffic."
        return {"problems": problems[:_MOST_SHOWN], "note": note}

    def _shown(self, item: Any, mirror: Mirror | None) -> dict[str, Any]:
        def point(end: str) -> tuple[int, int]:
            """One end of the diagnostic's range, in UTF-16."""
            line, offset = (dig(item, f"range.{end}.{key}") for key in ("line", "character"))
            if type(line) is not int or type(offset) is not int or min(line, offset) < 0:
                return 0, 0
            if mirror is None or mirror.encoding not in CODECS:
                return line, offset
            text = mirror.line(line)
            return line, units(text[: column(text, offset, mirror.encoding)[0]], "utf-16")

        severity, message = dig(item, "severity"), dig(item, "message.value") or dig(item, "message")
        named = _SEVERITIES.get(severity, "error") if type(severity) is int else "error"
        return {"start": point("start"), "end": point("end"), "severity": named, "message": str(message)[:500]}
