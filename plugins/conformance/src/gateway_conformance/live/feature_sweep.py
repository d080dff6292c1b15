"""Asks a server for each feature that it declared, and follows up on what it answers. It runs none of its commands."""

import itertools
from typing import Any, Final

from gateway.api import Range
from gateway_conformance.engine.session import dig
from gateway_conformance.live.client import Client
from gateway_conformance.live.endpoint import Json

_AT_A_NAME: Final = (
    *("hover", "declaration", "definition", "typeDefinition", "implementation", "documentHighlight", "moniker"),
    *("completion", "signatureHelp", "prepareRename", "linkedEditingRange"),
    *("prepareCallHierarchy", "prepareTypeHierarchy"),
)
_OF_THE_DOCUMENT: Final = (
    *("documentSymbol", "codeLens", "documentLink", "documentColor", "foldingRange"),
    *("semanticTokens/full", "diagnostic"),
)
_RESOLVED: Final = {
    "textDocument/completion": "completionItem/resolve",
    "textDocument/codeAction": "codeAction/resolve",
    "textDocument/codeLens": "codeLens/resolve",
    "textDocument/documentLink": "documentLink/resolve",
    "textDocument/inlayHint": "inlayHint/resolve",
    "workspace/symbol": "workspaceSymbol/resolve",
}
_EXPANDED: Final = {
    "textDocument/prepareCallHierarchy": ("callHierarchy/incomingCalls", "callHierarchy/outgoingCalls"),
    "textDocument/prepareTypeHierarchy": ("typeHierarchy/supertypes", "typeHierarchy/subtypes"),
}
_FORMAT: Final = {"options": {"tabSize": 4, "insertSpaces": True}}
_LONG_POLL: Final = 1


def questions(client: Client) -> dict[str, Json]:
    """The params of each request that needs no earlier answer, for those that the server offers."""
    layout, named, server = client.layout, client.named, client.session.server
    line = layout.line + layout.has_twin
    position = client.at(line, layout.column + len(layout.name) // 2)
    word: Range = {"start": client.at(line, layout.column), "end": client.at(line, layout.column + len(layout.name))}
    whole = {"start": client.at(0, 0), "end": client.at(len(layout.lines) - 1, len(layout.lines[-1]))}
    at, trigger = named | {"position": position}, dig(server, "documentOnTypeFormattingProvider.firstTriggerCharacter")
    asked: dict[str, Json] = {
        **dict.fromkeys(_AT_A_NAME, at),
        **dict.fromkeys(_OF_THE_DOCUMENT, named),
        "references": at | {"context": {"includeDeclaration": True}},
        "rename": at | {"newName": "renamed"},
        "selectionRange": named | {"positions": [position, word["start"]]},
        "inlineCompletion": at | {"context": {"triggerKind": 1}},
        "codeAction": named | {"range": word, "context": {"diagnostics": []}},
        "inlayHint": named | {"range": whole},
        "inlineValue": named | {"range": whole, "context": {"frameId": 0, "stoppedLocation": word}},
        "semanticTokens/range": named | {"range": whole},
        "formatting": named | _FORMAT,
        "rangeFormatting": named | _FORMAT | {"range": whole},
        "rangesFormatting": named | _FORMAT | {"ranges": [whole]},
        "onTypeFormatting": at | _FORMAT | {"ch": trigger if type(trigger) is str else "\n"},
        "willSaveWaitUntil": named | {"reason": 1},
    }
    other = client.uri.rpartition("/")[0] + "/other" + client.subject.file.suffix
    asked = {f"textDocument/{name}": params for name, params in asked.items()} | {
        "workspace/symbol": {"query": layout.name},
        "workspace/willCreateFiles": {"files": [{"uri": other}]},
        "workspace/willRenameFiles": {"files": [{"oldUri": client.uri, "newUri": other}]},
        "workspace/willDeleteFiles": {"files": [{"uri": client.uri}]},
        "workspace/executeCommand": {"command": "gateway-conformance.noSuchCommand", "arguments": []},
    }
    if type(schemes := dig(server, "workspace.textDocumentContent.schemes")) is list and schemes:
        asked["workspace/textDocumentContent"] = {"uri": f"{schemes[0]}:/{client.subject.file.name}"}
    return {method: params for method, params in asked.items() if client.serves(method)}


async def sweep(client: Client, *, with_tokens: bool) -> None:
    """`with_tokens` invites progress and partial results on each request that can have them."""
    model, numbers = client.session.model, itertools.count(1)
    for method, params in questions(client).items():
        result = await client.request(method, params)
        for follow_up, more in _follow_ups(client, method, result):
            if client.serves(follow_up):
                await client.request(follow_up, more)
        shape = model.resolved(model.methods[method].params or {})
        keys = model.fields(shape).keys() & {"workDoneToken", "partialResultToken"} if isinstance(shape, dict) else ()
        if with_tokens and keys:
            await client.request(method, params | {key: f"{key} {next(numbers)}" for key in sorted(keys)})
    if client.serves("workspace/diagnostic"):
        id = client.peer.ask("workspace/diagnostic", {"previousResultIds": []})
        if not await client.peer.until(lambda: client.peer.is_answered(id), _LONG_POLL):  # It may wait for a change.
            client.peer.notify("$/cancelRequest", {"id": id})
        await client.response(id, "workspace/diagnostic")
    _notify(client)


def _follow_ups(client: Client, method: str, result: Any) -> list[tuple[str, Json]]:
    items = dig(result, "items") if method == "textDocument/completion" and type(result) is dict else result
    first = items[0] if type(items) is list and items and type(items[0]) is dict else None
    if first and method in _RESOLVED and type(first.get("command")) is not str:
        data = dig(result, "itemDefaults.data")
        return [(_RESOLVED[method], ({} if data is None else {"data": data}) | first)]
    if first and method in _EXPANDED:
        return [(follow_up, {"item": first}) for follow_up in _EXPANDED[method]]
    if first and method == "textDocument/documentColor":
        return [("textDocument/colorPresentation", client.named | first)]
    if type(previous := dig(result, "resultId")) is str and method.endswith(("/full", "/diagnostic")):
        if method.endswith("/full"):
            client.insert(len(client.layout.lines) - 1, 0, " " * (not client.layout.lines[-1]))
            method += "/delta"
        return [(method, client.named | {"previousResultId": previous})]
    return []


def _notify(client: Client) -> None:
    """The notifications that a server asks for by a capability or a registration. None of them is true of the disk."""
    other = {"uri": client.uri + ".other"}
    text = "".join(client.layout.lines)
    wants_text = dig(client.session.server, "textDocumentSync.save.includeText") is True
    client.tell("textDocument/willSave", client.named | {"reason": 1})
    client.tell("textDocument/didSave", client.named | ({"text": text} if wants_text else {}))
    client.tell("workspace/didChangeConfiguration", {"settings": {}})
    client.tell("workspace/didChangeWatchedFiles", {"changes": [{"uri": client.uri, "type": 2}]})
    client.tell("workspace/didCreateFiles", {"files": [other]})
    client.tell("workspace/didRenameFiles", {"files": [{"oldUri": other["uri"], "newUri": other["uri"] + "2"}]})
    client.tell("workspace/didDeleteFiles", {"files": [{"uri": other["uri"] + "2"}]})
    client.tell("workspace/didChangeWorkspaceFolders", {"event": {"added": [], "removed": []}})
    if dig(client.session.server, "notebookDocumentSync") and not client.session.lacks("notebookDocument"):
        book = {"uri": client.uri + ".ipynb"}
        cell = {"uri": f"notebook-cell:{book['uri'].removeprefix('file:')}#1"}
        opened = {"notebookType": "jupyter-notebook", "version": 1, "cells": [{"kind": 2, "document": cell["uri"]}]}
        cells = [cell | {"languageId": client.subject.language, "version": 1, "text": text}]
        client.peer.notify("notebookDocument/didOpen", {"notebookDocument": book | opened, "cellTextDocuments": cells})
        client.peer.notify("notebookDocument/didChange", {"notebookDocument": book | {"version": 2}, "change": {}})
        client.peer.notify("notebookDocument/didClose", {"notebookDocument": book, "cellTextDocuments": [cell]})
