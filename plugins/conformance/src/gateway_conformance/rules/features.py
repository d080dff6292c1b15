"""Rules that belong to one request: completion, signature help, code actions, symbols, colours, configuration."""

from collections.abc import Iterator
from typing import Any, Final

from gateway.api import Range
from gateway_conformance.engine.mirror import ends_in, place, units
from gateway_conformance.engine.session import Message, dig
from gateway_conformance.rule import Fault, Faults, error, overlapping, results, warning
from gateway_conformance.rules.capabilities import serves
from gateway_conformance.spec.shapes import shown

_KEPT_BY_RESOLVE: Final = ("sortText", "filterText", "insertText", "textEdit")


def _main_ranges(m: Message) -> Iterator[Range]:
    """The ranges that completions replace."""
    if m.sender == "server" and m.method == "textDocument/completion":
        holders = [item["textEdit"] for item in m.each("CompletionItem") if "textEdit" in item]
        for span in (dig(completions, "itemDefaults.editRange") for completions in m.each("CompletionList")):
            if span:
                holders.append({"range": span} if "start" in span else span)
        last = None
        for holder in holders:
            if (found := _replaced(holder)) != last:  # Thousands of items share a range.
                yield from (last := found)


def _replaced(edit: dict[str, Any]) -> list[Range]:
    return [edit["range"]] if type(dig(edit, "range.start")) is dict else [edit["insert"], edit["replace"]]


@error("textDocument_completion", *results("completion"), "InlineCompletionItem")
def completion_range_multiline(m: Message) -> Faults:
    """The range of a completion spans several lines.

    It lies on one line. Other changes go into `additionalTextEdits`.
    """
    for span in (*_main_ranges(m), *(item["range"] for item in m.each("InlineCompletionItem") if "range" in item)):
        if span["start"]["line"] != span["end"]["line"]:
            yield Fault("the range spans several lines", span)


@error("textDocument_completion", *results("completion"))
def completion_range_misses_position(m: Message) -> Faults:
    """The range of a completion does not contain the position that was asked about.

    Clients filter by the text between the range's start and the cursor, and drop such an item.
    """
    position = m.params["position"]
    if (document := m.settled(m.document)) and not document.splits(position):
        for span in _main_ranges(m):
            if not document.index(span["start"]) <= document.index(position) <= document.index(span["end"]):
                yield Fault(f"{place(span['start'])} to {place(span['end'])} does not hold {place(position)}", span)


@error("textDocument_completion", "InsertReplaceEdit")
def insert_range_not_prefix(m: Message) -> Faults:
    """A completion's insert range is not a prefix of its replace range.

    Both start at the same place, and the insert range ends no later.
    """
    ends = ends_in(m.document)
    for edit in m.each("InsertReplaceEdit") if m.sender == "server" else ():
        (start, end), (replace_start, replace_end) = ends(edit["insert"]), ends(edit["replace"])
        if start != replace_start or end > replace_end:
            yield Fault("`insert` is not a prefix of `replace`", edit, "insert")


@error("textDocument_completion", "CompletionItem", "ColorPresentation")
def additional_edits_overlap(m: Message) -> Faults:
    """An item's `additionalTextEdits` overlap each other or its main edit.

    They are applied together with it, to the same text.
    """
    for item in m.each("CompletionItem", "ColorPresentation") if m.sender == "server" else ():
        if others := item.get("additionalTextEdits"):
            spans = [edit["range"] for edit in others] + (_replaced(item["textEdit"])[:1] if "textEdit" in item else [])
            if span := overlapping(spans, m.document):
                yield Fault(f"the edit at {place(span['start'])} overlaps another of the same item", span)


@warning("textDocument_completion", "CompletionItem")
def commit_character_length(m: Message) -> Faults:
    """A commit character is longer than one character.

    Clients ignore the rest.
    """
    for item in m.each("CompletionItem") if m.sender == "server" else ():
        for index, character in enumerate(item.get("commitCharacters", ())):
            if len(character) > 1:
                yield Fault(f"{shown(character)} is not one character", item, "commitCharacters", index)


@warning("textDocument_completion", "completionItem/resolve result")
def resolve_changes_item(m: Message) -> Faults:
    """Resolving a completion changes how it is sorted, filtered or inserted.

    Those fields stay as they were, unless the client lists them in `resolveSupport`. It has already used them.
    """
    for key in _KEPT_BY_RESOLVE:
        if (
            key in m.params
            and key in m.result
            and m.params[key] != m.result[key]
            and m.session.omits("textDocument.completion.completionItem.resolveSupport.properties", key)
        ):
            yield Fault(f"resolving changed `{key}`", m.result, key)


@warning("textDocument_signatureHelp", "SignatureInformation")
def parameter_label_not_in_signature(m: Message) -> Faults:
    """A parameter's label is not part of its signature's label.

    The client highlights the active parameter there, by its text or by its offsets.
    """
    for signature in m.each("SignatureInformation") if m.sender == "server" else ():
        whole = signature["label"]
        for parameter in signature.get("parameters", ()):
            label = parameter["label"]
            # Servers count these offsets in UTF-16 or in the agreed encoding: allow the longest.
            if not (label in whole if type(label) is str else label[0] <= label[1] <= units(whole, "utf-8")):
                yield Fault(f"the label is not within {shown(whole)}", parameter, "label")


@error("textDocument_codeAction", *results("codeAction"))
def code_action_empty(m: Message) -> Faults:
    """A code action has neither an edit nor a command, and cannot be resolved.

    Choosing it would do nothing. A disabled action needs neither.
    """
    if m.session.server is not None and not serves(m.session, "codeAction/resolve"):
        for action in m.each("CodeAction"):
            if not action.keys() & {"edit", "command", "disabled", "data"}:
                yield Fault(f"{shown(action['title'])} has neither `edit` nor `command`", action)


@error("textDocument_documentSymbol", "DocumentSymbol")
def symbol_name_empty(m: Message) -> Faults:
    """A document symbol's name is empty or only white space.

    The name is what the outline shows. VS Code drops the whole result over it.
    """
    for symbol in m.each("DocumentSymbol"):
        if not symbol["name"].strip():
            yield Fault(f"the name is {shown(symbol['name'])}", symbol, "name")


@error("textDocument_inlayHint", "InlayHint")
def inlay_hint_label_empty(m: Message) -> Faults:
    """An inlay hint's label, or a part of it, is empty.

    Neither may be.
    """
    for hint in m.each("InlayHint") if m.sender == "server" else ():
        label = hint["label"]
        if not label or (type(label) is list and not all(part["value"] for part in label)):
            yield Fault("the label or one of its parts is empty", hint, "label")


@error("textDocument_documentColor", "Color")
def color_out_of_range(m: Message) -> Faults:
    """A colour's component is not between 0 and 1.

    Components are fractions, not bytes or percentages.
    """
    for color in m.each("Color"):
        for key in ("red", "green", "blue", "alpha"):
            if not 0 <= color[key] <= 1:
                yield Fault(f"`{key}` is {color[key]}", color, key)


@error("workspace_configuration", "workspace/configuration result")
def configuration_count(m: Message) -> Faults:
    """The settings are not one for each item that was asked for.

    The server pairs them by index. Null stands in for a setting that the client does not have.
    """
    if len(m.result) != (count := len(m.params["items"])):
        yield Fault(f"{len(m.result)} settings answer {count} items", m.result)


@error("window_showMessageRequest", "window/showMessageRequest result")
def action_not_offered(m: Message) -> Faults:
    """The client answers a question with an action that was not offered.

    The result is the chosen action, or null.
    """
    if m.result and m.result["title"] not in [action["title"] for action in m.params.get("actions", ())]:
        yield Fault(f"{shown(m.result['title'])} was not offered", m.result, "title")
