"""Rules about opening, changing, saving and closing documents."""

import itertools
import re

from gateway_conformance.engine.mirror import identity
from gateway_conformance.engine.session import Message, dig, subject
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.rules.capabilities import declares
from gateway_conformance.spec.shapes import shown


def _is_closed(m: Message) -> bool:
    """Whether the document is surely not open. A server that wants no `didOpen` has none that is."""
    session, uri = m.session, subject(m)
    if m.kind == "response" or not uri or identity(uri) in session.opened or "client" in session.unread:
        return False
    sync = dig(session.server, "textDocumentSync")
    return type(sync) is not dict or bool(sync.get("openClose")) or m.method.startswith("notebook")


def _uri_fault(m: Message, text: str) -> Fault:
    key = "notebookDocument" if m.method.startswith("notebook") else "textDocument"
    return Fault(f"{shown(subject(m))} {text}", m.params, key, "uri")


@error("textDocument_didOpen", "textDocument/didOpen", "notebookDocument/didOpen")
def opened_twice(m: Message) -> Faults:
    """A document that is open is opened again.

    Opening and closing are balanced. To change its language, a client closes it first.
    """
    if m.session.opened.get(identity(subject(m))) == subject(m) and "client" not in m.session.unread:
        yield _uri_fault(m, "is already open")


@error("textDocument_didChange", "textDocument/didChange", "notebookDocument/didChange")
def change_unopened(m: Message) -> Faults:
    """A document that is not open is changed.

    The client first claims it with `didOpen`. Until then the server has no text to apply a change to.
    """
    if _is_closed(m):
        yield _uri_fault(m, "is not open")


@error("textDocument_didClose", "textDocument/didClose", "notebookDocument/didClose")
def close_unopened(m: Message) -> Faults:
    """A document that is not open is closed.

    Each `didClose` needs a `didOpen` before it.
    """
    if _is_closed(m) and (m.method.startswith("notebook") or m.session.server is not None):
        yield _uri_fault(m, "is not open")


@warning("textDocument_willSave", "textDocument/willSave", "textDocument/willSaveWaitUntil")
def will_save_unopened(m: Message) -> Faults:
    """A save is announced for a document that is not open.

    The client should open it first, since it may only change what it has claimed.
    """
    if _is_closed(m):
        yield _uri_fault(m, "is not open")


@warning("uri", "textDocument/didOpen", "textDocument/didChange", "textDocument/didSave", "textDocument/didClose")
def uri_respelled(m: Message) -> Faults:
    """The client spells the URI of an open document in a second way.

    Each side should keep to one spelling of escapes and drive letters. Many servers compare URIs as strings.
    """
    if (first := m.session.opened.get(identity(uri := subject(m)), uri)) != uri:
        yield _uri_fault(m, f"was opened as {shown(first)}")


@error("versionedTextDocumentIdentifier", "textDocument/didChange")
def version_not_increasing(m: Message) -> Faults:
    """A change does not raise the document's version.

    The version increases with each change, undo included. It may jump.
    """
    named = m.params["textDocument"]
    if (document := m.document) and m.params["contentChanges"] and named["version"] <= document.version:
        yield Fault(f"version {named['version']} follows version {document.version}", named, "version")


@error("textDocument_synchronization", "textDocument/didChange")
def incremental_change_unasked(m: Message) -> Faults:
    """A change has a range although the server asked for full texts.

    Such a server takes the change's text for the whole document.
    """
    sync = dig(m.session.server, "textDocumentSync")
    if (sync.get("change") if type(sync) is dict else sync) == 1 and m.method not in m.session.ever_registered:
        for change in m.params["contentChanges"]:
            if "range" in change:
                yield Fault("the server asked for TextDocumentSyncKind.Full", change, "range")


@warning("textDocument_didChange", "textDocument/didChange")
def range_length_mismatch(m: Message) -> Faults:
    """The deprecated `rangeLength` disagrees with `range`.

    A server that still reads it replaces the wrong text. Usually it counts characters where code units are meant.
    """
    for applied in m.applied:
        stated, document = applied.change.get("rangeLength"), m.document
        if stated is not None and stated != applied.replaced and document and document.agreed:
            text = f"rangeLength is {stated}, but the range holds {applied.replaced} units of {document.encoding}"
            yield Fault(text, applied.change, "rangeLength")


@warning("textDocument_didSave", "textDocument/didSave")
def save_text_missing(m: Message) -> Faults:
    """`didSave` has no text although the server asked for it.

    With `includeText` the client is supposed to send the content.
    """
    if "text" not in m.params and dig(m.session.server, "textDocumentSync.save.includeText") is True:
        yield Fault("the server declared `includeText`", m.params, "text")


@warning("textDocument_didSave", "textDocument/didSave")
def save_text_differs(m: Message) -> Faults:
    """The text in `didSave` is not what the changes add up to.

    A change was lost, is still to come, or had a wrong range: the server works on another text than the user sees.
    Line ends, a byte order mark and a final newline, which editors change as they save, do not count.
    """
    if (
        "text" in m.params
        and (document := m.document)
        and document.agreed
        and m.params["text"] != document.text
        and ("textDocument/didChange" in m.session.ever_registered or declares(m.session, "textDocument/didChange"))
        and (difference := first_difference(document.text, m.params["text"]))
    ):
        yield Fault(f"after the changes, {difference}", m.params, "text")


def first_difference(found: str, expected: str) -> str:
    """The first line in which two texts differ, in words; empty if only the way they are saved does."""
    ours, theirs = (re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff").rstrip("\r\n")) for text in (found, expected))
    for index, (line, wanted) in enumerate(itertools.zip_longest(ours, theirs)):
        if line != wanted:
            return f"line {index} is {shown(line)}, not {shown(wanted)}"
    return ""
