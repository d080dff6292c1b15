"""Workspace edits and code actions in the forms that one editor has declared. It gets an edit whole or not at all."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Final

from gateway.lsp.editor.fitting import dig
from gateway.lsp.process.capabilities import ASK_AGAIN
from gateway.lsp.process.connection import Connection
from gateway.protocol.edits import document_changes
from gateway.protocol.errors import REQUEST_FAILED
from gateway.protocol.jsonrpc import Json, RpcError, load
from gateway.runtime.peer import Pending

ACTIONS: Final = "textDocument/codeAction"
_RESOLVE: Final = "codeAction/resolve"
_RENAME: Final = "textDocument/rename"
_WILL_RENAME: Final = "workspace/willRenameFiles"

FollowUp = Callable[[Connection, Any], Awaitable[object]]
"""Makes a result whole, by asking the server what it expects the editor to ask next."""


class EditForms:
    def __init__(self, editor: Json) -> None:
        edits, actions = dig(editor, "workspace", "workspaceEdit"), dig(editor, "textDocument", "codeAction")
        self._operations = dig(edits, "resourceOperations") or ()
        self._takes_steps = dig(edits, "documentChanges") or self._operations
        self._takes_literals = dig(actions, "codeActionLiteralSupport") is not None
        self._follow_ups: dict[str, tuple[str, FollowUp]] = {}
        resolves = dig(actions, "dataSupport") and "edit" in (dig(actions, "resolveSupport", "properties") or ())
        if self._takes_literals and not resolves:
            self._follow_ups[ACTIONS] = _RESOLVE, _resolved
        if "rename" in self._operations and not dig(editor, "workspace", "fileOperations", "willRename"):
            self._follow_ups[_RENAME] = _WILL_RENAME, _with_edits_for_moves

    def follow_up(self, method: str, connection: Connection) -> FollowUp | None:
        """The function that completes this method's result.

        None if the server leaves nothing out, or the editor will ask for it.
        """
        needed, follow_up = self._follow_ups.get(method, ("", None))
        return follow_up if follow_up and connection.capabilities.options(needed) is not None else None

    def result(self, method: str, result: Any) -> Any:
        """The result of a request that returns edits. Raises if the editor could not apply it."""
        if method == ACTIONS:
            return [fitted for action in result if (fitted := self._offer(action))]
        if method == _RESOLVE:
            return self._action(result)
        return self.edit(result) if method == _RENAME or method.startswith("workspace/will") else result

    def edit(self, edit: Json) -> Json:
        """A `WorkspaceEdit` in the editor's form. Raises if the editor could not apply it."""
        steps = edit.get("documentChanges")
        for step in steps or ():
            if "textDocument" not in step and step["kind"] not in self._operations:
                raise RpcError(REQUEST_FAILED, f"this edit would {step['kind']} a file, which the editor cannot do")
        if steps is None or self._takes_steps:
            return edit
        changes = {step["textDocument"]["uri"]: step["edits"] for step in steps}
        if len(changes) < len(steps):
            raise RpcError(REQUEST_FAILED, "this edit changes a file in several steps, which the editor cannot do")
        return {"changes": changes}

    def _offer(self, action: Json) -> Json | None:
        """A code action in the editor's form; None if the editor could not carry it out."""
        if isinstance(action.get("command"), str):
            return action
        if not self._takes_literals:
            command = None if action.get("edit") or action.get("disabled") else action.get("command")
            return command | {"title": action["title"]} if command else None
        with contextlib.suppress(RpcError):
            return self._action(action)
        return None

    def _action(self, action: Json) -> Json:
        return action | {"edit": self.edit(action["edit"])} if action.get("edit") else action


async def _resolved(connection: Connection, actions: list[Json] | None) -> object:
    """Code actions with their edits. One that the server fails to work out is left out, as it would do nothing."""

    def is_unresolved(action: Json) -> bool:
        return not (action.get("edit") or action.get("disabled")) and ("data" in action or not action.get("command"))

    whole = []
    asked: list[Json | Pending] = [
        connection.peer.ask(_RESOLVE, action) if is_unresolved(action) else action for action in actions or ()
    ]
    try:
        for each in asked:
            try:
                action = load(await each.result()) if isinstance(each, Pending) else each
            except RpcError as error:
                if error.code in ASK_AGAIN:
                    raise
            else:
                whole.append({key: value for key, value in action.items() if key != "data"})
    finally:
        for each in asked:
            if isinstance(each, Pending):
                each.give_up(RpcError(REQUEST_FAILED, "no longer needed"))
    return whole


async def _with_edits_for_moves(connection: Connection, edit: Json | None) -> object:
    """Add the text edits to a rename that only moves files.

    The server leaves those to `willRenameFiles`, since we have declared that.
    """
    moves = (edit or {}).get("documentChanges")
    if not moves or any(step.get("kind") != "rename" for step in moves):
        return edit
    files = [{"oldUri": move["oldUri"], "newUri": move["newUri"]} for move in moves]
    before = await connection.peer.request(_WILL_RENAME, {"files": files}) or {}
    notes = (before.get("changeAnnotations") or {}) | ((edit or {}).get("changeAnnotations") or {})
    return {"documentChanges": [*document_changes(before), *moves]} | ({"changeAnnotations": notes} if notes else {})
