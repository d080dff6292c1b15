"""An editor's requests to a shared server.

The editor gets no answer that would damage or wrongly colour its own text.
"""

import functools
import re
from collections.abc import Awaitable
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.lsp.editor.commands import EXECUTE, Commands
from gateway.lsp.editor.edit_forms import ACTIONS, FollowUp
from gateway.lsp.editor.feed import Feed
from gateway.lsp.editor.forms import Fit
from gateway.lsp.editor.translation import CHANGED_OUTSIDE, CONTENT_MODIFIED, Translation, decoded
from gateway.lsp.freshness.buffers import same_lines
from gateway.lsp.process.connection import Connection
from gateway.lsp.process.instance import Instance
from gateway.lsp.traffic import LspMessage
from gateway.protocol.errors import REQUEST_FAILED
from gateway.protocol.jsonrpc import RpcError
from gateway.protocol.uris import path_to_uri
from gateway.runtime.peer import Disconnected, Pending, Relay, Request
from gateway.runtime.tasks import Signal

_SHUT_DOWN: Final = "the editor has shut down"
_UNSENT_SECONDS: Final = 1
_NEEDS_OWN_TEXT: Final = re.compile(
    r"textDocument/(semanticTokens/.*|inlayHint|codeLens|foldingRange|document(Color|Link|Highlight)"
    r"|linkedEditingRange|completion|inlineCompletion|colorPresentation)"
)
_RETURNS_EDITS: Final = re.compile(
    r".*([fF]ormatting|/rename|codeAction|WaitUntil)|codeAction/resolve|workspace/will.*"
)


class _Named(msgspec.Struct):
    uri: str = ""


class _About(msgspec.Struct, rename="camel"):
    text_document: _Named | None = None


_about = msgspec.json.Decoder(_About)


@functools.lru_cache(256)
def _kind(method: str) -> tuple[bool, bool]:
    return bool(_NEEDS_OWN_TEXT.fullmatch(method)), bool(_RETURNS_EDITS.fullmatch(method))


class Requests:
    def __init__(self, instance: Instance, names: Translation, feed: Feed, tasks: trio.Nursery) -> None:
        self.unsent = 0
        """The number of requests that were put off, and have not yet reached the server."""
        self._instance, self._names, self._feed = instance, names, feed
        self._commands = Commands(instance, feed, tasks)
        self._relayed: set[Pending] = set()
        self._answering: set[trio.CancelScope] = set()
        self._news = Signal()

    async def all_sent(self) -> None:
        """Wait for the requests that were put off, so that the next message does not overtake them.

        The wait is bounded, since an interceptor may wait for that very message.
        """
        with trio.move_on_after(_UNSENT_SECONDS):
            await self._news.until(lambda: not self.unsent)

    async def fail_all(self) -> None:
        for pending in list(self._relayed):
            pending.give_up(RpcError(REQUEST_FAILED, _SHUT_DOWN))
        for scope in self._answering:
            scope.cancel()
        await self._news.until(lambda: not self._answering)

    def take(self, request: Request) -> object:
        method, connection = request.method, self._connection()
        path, (needs_own_text, returns_edits) = self._open_document(request), _kind(method)
        if path and (connection.documents.get(path) is None or (needs_own_text and not self._feed.has_text_of(path))):
            raise RpcError(CONTENT_MODIFIED, CHANGED_OUTSIDE)
        feed = self._feed
        fit = self._edits_fit(method, connection, path) if returns_edits else feed.forms.fit(method, path)
        # Partial results that came as progress would bypass `fit`. Without the token, a server sends all in its answer.
        params, tokens = self._names.request_for_server(request.message.params, in_parts=fit is None)
        if method == "workspace/diagnostic":
            fit = feed.reports
        elif method == ACTIONS and path:
            params = feed.with_data(path, params)
        follow_up = feed.edit_forms.follow_up(method, connection) if returns_edits else None
        if self._instance.traffic.interceptors or method == EXECUTE or follow_up:
            self.unsent += 1
            self._answering.add(scope := trio.CancelScope())
            return self._answer(self._put_off(method, params, follow_up), fit, tokens, scope)
        self._relayed.add(pending := connection.peer.ask(method, params))

        def answered(outcome: object) -> object:
            self._relayed.remove(pending)
            self._names.forget(tokens)
            return self._result(outcome, fit)

        return Relay(pending, answered)

    def _connection(self) -> Connection:
        instance = self._instance
        if instance.connection is None:
            raise RpcError(REQUEST_FAILED, instance.failure or f"{instance.name} is starting again")
        return instance.connection

    def _open_document(self, request: Request) -> Path | None:
        """The open document that a request is about, if any."""
        try:
            named, names = _about.decode(request.message.params).text_document, self._names
        except msgspec.DecodeError:
            return None
        if named is None or (path := names.path(named.uri)) is None or path not in names.documents:
            return None
        if (twin := names.twins.get(named.uri)) and not same_lines(twin.text.string, names.documents[path].text.string):
            raise RpcError(CONTENT_MODIFIED, "the editor has this file open twice, and the other text is newer")
        return path

    def _edits_fit(self, method: str, connection: Connection, path: Path | None) -> Fit:
        """A function that fits an answer's edits to the editor.

        The edits are for the texts that the server had at some time between the question and the answer.
        """
        feed, trials = self._feed, self._instance.trials
        before = {uri: feed.objection(uri) for uri in map(path_to_uri, connection.documents)}

        def objection(uri: str) -> str | None:
            if self._instance.trials != trials:
                return "an agent has tried out an edit meanwhile: try again"
            return before.get(uri) or feed.objection(uri)

        def fit(result: object) -> object:
            if result := decoded(result):
                if path and (reason := objection(path_to_uri(path))):
                    raise RpcError(CONTENT_MODIFIED, reason)
                self._names.edits_for_editor(result, objection)
                return feed.edit_forms.result(method, result)
            return result

        return fit

    async def _put_off(self, method: str, params: object, follow_up: FollowUp | None) -> object:
        """Send a request that first passes the interceptors, or waits for its turn, or is followed by others."""
        unsent, instance = True, self._instance

        def sent() -> None:
            nonlocal unsent
            self.unsent, unsent = self.unsent - unsent, False
            self._news.fire()

        async def last(message: LspMessage) -> object:
            def send() -> Awaitable[object]:
                pending = self._connection().peer.ask(message.method, message.params)
                sent()
                return pending.result()

            result = decoded(await (self._commands.run(send) if message.method == EXECUTE else send()))
            return await follow_up(self._connection(), result) if follow_up else result

        try:
            message = LspMessage(instance.name, instance.root, "client", method, decoded(params))
            return await instance.traffic.intercept(message, last)
        finally:
            sent()

    async def _answer(
        self, answer: Awaitable[object], fit: Fit | None, tokens: list[str], scope: trio.CancelScope
    ) -> object:
        outcome: object = RpcError(REQUEST_FAILED, _SHUT_DOWN)
        try:
            with scope:
                outcome = await answer
        except Exception as error:
            outcome = error
        finally:
            self._names.forget(tokens)
            self._answering.remove(scope)
            self._news.fire()
        return self._result(outcome, fit)

    def _result(self, outcome: object, fit: Fit | None) -> object:
        if isinstance(outcome, Disconnected):
            raise RpcError(CONTENT_MODIFIED, f"{self._instance.name} is starting again")
        if isinstance(outcome, Exception):
            raise outcome
        return self._names.for_editor(fit(outcome) if fit else outcome)
