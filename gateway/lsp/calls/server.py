"""A leased server as tools see it: its checks, and the places and edits that it gives, each right for today's text."""

import contextlib
import itertools
import operator
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.lsp.calls import plans
from gateway.lsp.calls.checker import Checker
from gateway.lsp.calls.roots import is_dependency, root_of
from gateway.lsp.document import Document
from gateway.lsp.editor.fitting import dig
from gateway.lsp.process.connection import Connection
from gateway.lsp.traffic import LspMessage
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Range
from gateway.protocol.uris import uri_to_path
from gateway.runtime.files import UnreadableFile, inside
from gateway.runtime.search import has_word, is_not_utf8
from gateway.runtime.tasks import gather

_COMMAND: Final = "workspace/executeCommand"
_START, _LINE = operator.itemgetter("start"), operator.itemgetter("line")
_ATTEMPTS: Final = 8


class Location(msgspec.Struct, frozen=True):
    path: Path
    range: Range


class Definitions(list[Location]):
    """The places in files to which a name leads."""

    is_built_in = False
    """The name leads only to something that is no file, such as a class in a library's archive."""


class Server(Checker):
    """One language server, leased. The documents that it opens stay open until the call ends."""

    def symbol_name(self, label: str) -> tuple[str, bool]:
        """The name, maybe dotted, in a label of the server's outline; and whether that entry defines the name."""
        return self._connection.adapter.symbol_name(label)

    async def locations(self, method: str, params: Any) -> list[Location]:
        """The places in the answer to a request such as `textDocument/references`, each right for today's text."""
        found, others = await self._located(method, params)
        self._call.caveats += (f"{self.name} also names {uri[:200]}, which is no file" for uri in others)
        if self._instance.launch.server.omits_declaration and dig(params, "context", "includeDeclaration"):
            at = {key: params[key] for key in ("textDocument", "position")}
            itself = {"uri": at["textDocument"]["uri"], "range": {"start": at["position"], "end": at["position"]}}
            found += await self.definitions(at) or self._locations(itself)[0]
        return found

    async def definitions(self, params: Json) -> Definitions:
        """The answer to `textDocument/definition`, unless the server has only guessed it."""
        found, others = await self._located("textDocument/definition", params)
        if found:
            with self._bounded():
                if await self._surely(lambda connection: connection.adapter.has_guessed(params)):
                    return Definitions()
        definitions = Definitions(found)
        definitions.is_built_in = bool(others) and not found
        return definitions

    async def cover(self, document: Document, word: str) -> list[Path]:
        """Open the files that hold `word` and that the server would overlook. Call it before asking for a name's uses.

        Returns the files with the word that no server can read, because they are not UTF-8.
        """
        server = self._instance.launch.server
        # The server would go on finding names in the files that are gone.
        if server.needs_open_files and self._connection.lost_files:
            self._instance.stop()
        searches = (await self._call.project(self.root)).searches
        with self._bounded():
            overlooked = await self._surely(lambda connection: connection.adapter.overlooked(document))
        if server.needs_open_files or overlooked:
            mentions = await searches.find((self.name, word), server.language_of, has_word(word))
            await self._open_all(sorted(filter(overlooked, mentions), key=str))
        foreign = await searches.find(self.name, server.language_of, is_not_utf8)
        return [path for path in foreign if word in self._call.text(path).string.replace("\0", "")]

    async def execute(self, command: str, arguments: list[Any]) -> tuple[Any, Json]:
        """Run a command once. Returns its result and the `WorkspaceEdit` that it asked for, not yet applied."""
        edits: list[Json] = []

        async def collect(asked: Json) -> Json:
            edits.append(asked["edit"])
            return {"applied": True}

        async def run(connection: Connection, message: LspMessage) -> Any:
            await connection.until(connection.is_ready)
            async with self._instance.commanding:  # Nothing but the time says which command an `applyEdit` is from.
                connection.apply_edit = collect
                try:
                    return await connection.peer.request(message.method, message.params)
                finally:
                    connection.apply_edit = None

        params = {"command": command, "arguments": arguments}
        with self._bounded():
            result = await self._intercepted(_COMMAND, params, lambda it: self._surely(run, it, again=False))
        return result, plans.joined(*edits)

    async def plan(self, compute: Callable[[], Awaitable[Json | None]], *, repeatable: bool = True) -> plans.Plan:
        """Get a `WorkspaceEdit` from `compute`, and tie it to the texts that it was computed for.

        Only an open document's text is known to be the server's. So the files that the edit touches are opened, and
        `compute` runs again.
        """
        for _ in range(_ATTEMPTS):
            documents = (await self._current()).documents
            known = {path: document.text for path in documents if (document := documents.get(path))}
            edit = await compute()
            # A fix is whole even if the diagnostics that led to it were not.
            self._call.caveats[:] = [each for each in self._call.caveats if each not in self._gaps]
            await self.refresh()
            plan = plans.Plan(edit, self._call.exact_text, self._is_in_other_worktree)
            touched = plan.texts
            for path in touched:
                await self.open(path)
            unsure = [path for path, text in touched.items() if path not in known or known[path].string != text.string]
            if not repeatable:
                unsure = [path for path in unsure if path in known or not self._is_known_from_disk(path)]
            if not unsure:
                return plan._fitting()
            if not repeatable:
                break
        raise GatewayError(f"nothing was written: the server may have had an older text of {unsure[0]}; call again")

    async def _open_all(self, paths: Iterable[Path]) -> bool:
        """Open those of the files that can be opened. Returns whether any was not yet open."""
        opened, readable = False, []
        for path in paths:
            with contextlib.suppress(UnreadableFile):
                was_open = (await self._current()).documents.get(path)
                readable.append((await self.open(path)).path)
                opened |= not was_open
        # Once the server has given a file's diagnostics, it has read that file.
        if self._instance.launch.server.needs_open_files:
            await gather(self.diagnostics, readable)
        return opened

    async def _located(self, method: str, params: Any) -> tuple[list[Location], list[str]]:
        """The places in files that a request gives, and the URIs that name no file."""
        for _ in range(2):
            found, doubtful, others = self._locations(await self.request(method, params))
            if not doubtful or not await self._open_all(doubtful):
                break
        return found, others

    def _locations(self, result: Any) -> tuple[list[Location], list[Path], list[str]]:
        """A result's locations; the files in which the server may have counted in another text; and other URIs."""
        items = [result] if isinstance(result, dict) else result or ()
        found: list[Location] = []
        doubtful, others = [], []
        for uri, run in itertools.groupby(items, lambda item: item.get("uri") or item["targetUri"]):
            spans: list[Range] = [item.get("range") or item["targetSelectionRange"] for item in run]
            if (path := uri_to_path(uri)) is None:
                others.append(uri)
            elif (watched := self._instance.tree.watches(path)) or not self._is_in_other_worktree(path):
                found += map(Location, itertools.repeat(path), spans)
                if self._may_be_off(path, spans, watched) and not self._connection.documents.get(path):
                    doubtful.append(path)
        return found, doubtful, others

    def _is_in_other_worktree(self, path: Path) -> bool:
        """Whether a file is in another worktree under the root.

        A server wrongly takes that for a part of the project.
        """
        return (
            not self._instance.tree.watches(path)
            and inside(path, self.root)
            and root_of(path, self.root, ()) != self.root
        )

    def _may_be_off(self, path: Path, spans: list[Range], watched: bool) -> bool:
        if not watched or self._instance.launch.server.needs_open_files:
            return inside(path, self.root) and not is_dependency(path, self.root)
        return 0 in map(_LINE, map(_START, spans)) and not self._is_known_from_disk(path)

    def _is_known_from_disk(self, path: Path) -> bool:
        """Whether the server's positions in a closed file can be trusted.

        Servers differ on whether a BOM is a column, and hear of no change in an ignored folder.
        """
        with contextlib.suppress(UnreadableFile):
            return self._instance.tree.watches(path) and not self._call.pool.sources.read(path).bom
        return False
