"""Rules about text edits and workspace edits."""

import itertools
from collections.abc import Iterator
from typing import Any, Final

from gateway_conformance.engine.mirror import identity, place
from gateway_conformance.engine.session import Message, subject
from gateway_conformance.rule import Fault, Faults, error, overlapping, results, warning
from gateway_conformance.rules.sync import first_difference
from gateway_conformance.spec.shapes import shown

_SUPPORT: Final = "workspace.workspaceEdit"
_OPERATIONS: Final = {"create": ("uri",), "rename": ("oldUri", "newUri"), "delete": ("uri",)}
_EDIT_LISTS: Final = results(
    "formatting", "rangeFormatting", "rangesFormatting", "onTypeFormatting", "willSaveWaitUntil"
)

Json = dict[str, Any]


def document_edits(edit: Json) -> Iterator[tuple[str, list[Json]]]:
    """Each list of edits that refers to a document as it is now. Later lists build on what came before."""
    yield from edit.get("changes", {}).items()
    seen = set()
    for change in edit.get("documentChanges", ()):
        if not _is_text_edit(change):
            return
        if (uri := change["textDocument"]["uri"]) not in seen:
            yield uri, change["edits"]
        seen.add(uri)


def _is_text_edit(change: Json) -> bool:
    """A text edit may have a `kind` too, as a property that the protocol does not know."""
    uris = _OPERATIONS.get(str(change.get("kind")))
    return not uris or any(type(change.get(key)) is not str for key in uris)


def _workspace_edits(m: Message) -> list[Json]:
    """Those that the server made. A client only hands them back."""
    return m.each("WorkspaceEdit") if m.sender == "server" else []


def _changes(m: Message) -> Iterator[tuple[Json, Json]]:
    for edit in _workspace_edits(m):
        for change in edit.get("documentChanges", ()):
            yield edit, change


def _parts(change: Json) -> list[Json]:
    return change["edits"] if _is_text_edit(change) else [change]


@error("textEditArray", "WorkspaceEdit", *_EDIT_LISTS)
def edits_overlap(m: Message) -> Faults:
    """Two edits of one document overlap.

    All refer to the same text, and no part of it may be touched twice. Edits may meet, and inserts may share a place.
    """
    lists = [(subject(m), m.result)] if f"{m.method} result" in _EDIT_LISTS else []
    lists += [pair for edit in _workspace_edits(m) for pair in edit.get("changes", {}).items()]
    lists += [(change["textDocument"]["uri"], change["edits"]) for _, change in _changes(m) if _is_text_edit(change)]
    for uri, edits in lists:
        if span := overlapping([edit["range"] for edit in edits or ()], m.session.document(uri)):
            yield Fault(f"the edit at {place(span['start'])} overlaps another", span)


@warning("workspaceEdit", "WorkspaceEdit")
def edit_in_both_forms(m: Message) -> Faults:
    """A workspace edit has both `changes` and `documentChanges`.

    It should have one. Clients that can should prefer the second, but some apply both.
    """
    for edit in _workspace_edits(m):
        if edit.get("changes") and edit.get("documentChanges"):
            yield Fault("the edit has both `changes` and `documentChanges`", edit, "changes")


@warning("workspaceEdit", "WorkspaceEdit")
def undeclared_document_changes(m: Message) -> Faults:
    """An edit comes as `documentChanges` to a client that knows only `changes`.

    The client has to declare `documentChanges` or `resourceOperations`; either is enough.
    """
    if m.session.lacks(f"{_SUPPORT}.documentChanges") and m.session.lacks(f"{_SUPPORT}.resourceOperations"):
        for edit in _workspace_edits(m):
            if edit.get("documentChanges") and not edit.get("changes"):
                yield Fault(f"the client did not declare `{_SUPPORT}.documentChanges`", edit, "documentChanges")


@warning("workspaceEditClientCapabilities", "WorkspaceEdit")
def undeclared_resource_operation(m: Message) -> Faults:
    """An edit creates, renames or deletes a file although the client did not list that operation.

    The client will refuse the edit, or apply only its other parts.
    """
    for _, change in _changes(m):
        if not _is_text_edit(change) and m.session.omits(f"{_SUPPORT}.resourceOperations", change["kind"]):
            yield Fault(f"the client did not list {change['kind']} in `{_SUPPORT}.resourceOperations`", change, "kind")


@warning("textDocumentEdit", "WorkspaceEdit")
def undeclared_change_annotation(m: Message) -> Faults:
    """An edit is annotated although the client did not declare `changeAnnotationSupport`.

    A change that was meant to be confirmed first is then applied unasked.
    """
    if m.session.lacks(f"{_SUPPORT}.changeAnnotationSupport"):
        for part in (part for _, change in _changes(m) for part in _parts(change) if "annotationId" in part):
            yield Fault(f"the client did not declare `{_SUPPORT}.changeAnnotationSupport`", part, "annotationId")


@error("textEdit", "WorkspaceEdit")
def change_annotation_unknown(m: Message) -> Faults:
    """An edit names an annotation that its workspace edit does not define.

    Each `annotationId` is a key of `changeAnnotations`.
    """
    for edit, change in _changes(m):
        for part in _parts(change):
            if type(name := part.get("annotationId")) is str and name not in edit.get("changeAnnotations", ()):
                yield Fault(f"`changeAnnotations` has no {shown(name)}", part, "annotationId")


@warning("textDocumentEdit", "SnippetTextEdit")
def undeclared_snippet_edit(m: Message) -> Faults:
    """An edit is a snippet although the client did not declare `snippetEditSupport`.

    The client looks for `newText`, which this edit does not have.
    """
    if m.sender == "server" and m.session.lacks(f"{_SUPPORT}.snippetEditSupport"):
        yield Fault(f"the client did not declare `{_SUPPORT}.snippetEditSupport`", m.each("SnippetTextEdit")[0])


@warning("textDocumentEdit", "WorkspaceEdit")
def edit_version_unknown(m: Message) -> Faults:
    """An edit is for a version that its open document has not reached.

    Versions come from the client, which will refuse this edit.
    """
    for _, change in _changes(m):
        if _is_text_edit(change) and (version := change["textDocument"]["version"]) is not None:
            name = identity(change["textDocument"]["uri"])
            is_first = name in m.session.documents and m.session.documents[name].version < version
            if is_first and version > m.session.newest.get(name, version):
                yield Fault(f"the document has never had version {version}", change, "textDocument", "version")
        return  # Later changes may count on from the first.


@error("workspaceEdit", "WorkspaceEdit")
def edit_of_removed_file(m: Message) -> Faults:
    """A workspace edit changes a file after it has deleted or renamed it.

    The operations run in order, so this one fails.
    """
    for edit in _workspace_edits(m):
        gone: dict[str, int] = {}
        moved_in: dict[str, int] = {}  # A folder that is renamed may bring the file back.
        for step, change in enumerate(edit.get("documentChanges", ())):
            if _is_text_edit(change):
                if (name := identity(change["textDocument"]["uri"])) in gone:
                    holders = itertools.accumulate(name.split("/"), lambda folder, part: f"{folder}/{part}")
                    if all(moved_in.get(holder, -1) < gone[name] for holder in holders):
                        yield Fault("an earlier operation has removed this file", change, "textDocument", "uri")
            elif change["kind"] == "rename":
                gone[identity(change["oldUri"])] = moved_in[identity(change["newUri"])] = step
            elif change["kind"] == "delete":
                gone[identity(change["uri"])] = step
            else:
                gone.pop(identity(change["uri"]), None)


@error("workspace_applyEdit", "expected-text event")
def applied_edit_differs(m: Message) -> Faults:
    """An edit that the client says it applied does not come back as the right text.

    `server` edits a line after emoji, and follows the changes that the editor then reports. An editor that counts in
    another encoding than was agreed puts the text in the wrong place, or reports the wrong place.
    """
    uri, text = m.entry.details.get("uri"), m.entry.details.get("text")
    if (
        type(text) is str
        and (document := m.session.document(uri))
        and (difference := first_difference(document.text, text))
    ):
        yield Fault(f"after the edit in {document.encoding}, {difference}", side="client")
