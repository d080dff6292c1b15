"""Rules about semantic tokens: five integers each, relative to the token before, and edits of that array."""

from collections.abc import Iterator
from typing import Final

from gateway_conformance.engine.mirror import CODECS, encoded, identity, is_inside
from gateway_conformance.engine.session import Message, dig, subject
from gateway_conformance.rule import Fault, Faults, error, first_overlap, warning
from gateway_conformance.spec.shapes import shown

_SECTION: Final = "textDocument_semanticTokens"
_SUPPORT: Final = "textDocument.semanticTokens"


def _data(m: Message) -> list[int]:
    """The integers of a whole result, if they come in fives."""
    data: list[int] = m.structures["SemanticTokens"][0]["data"]
    return [] if len(data) % 5 else data


def _legend(m: Message, key: str) -> int | None:
    """The size of the legend. Registrations may each have their own, so only a static one is sure."""
    names = dig(m.session.server, f"semanticTokensProvider.legend.{key}")
    return (
        len(names) if type(names) is list and "textDocument/semanticTokens" not in m.session.ever_registered else None
    )


def _placed(data: list[int]) -> Iterator[tuple[int, int, int, int]]:
    """Each token's index in the data, line, start and end."""
    line = start = 0
    for index, down, right, length in zip(range(0, len(data), 5), data[::5], data[1::5], data[2::5], strict=True):
        line, start = line + down, right if down else start + right
        yield index, line, start, start + length


def _is_past(line: str, offset: int, encoding: str) -> bool:
    return offset > len(line) and offset * CODECS[encoding][1] > len(encoded(line, encoding))


@error(_SECTION, "SemanticTokens")
def token_data_length(m: Message) -> Faults:
    """The data of semantic tokens is not a multiple of five integers.

    Each token is a line, a start, a length, a type and modifiers.
    """
    if len(data := m.structures["SemanticTokens"][0]["data"]) % 5:
        yield Fault(f"the data has {len(data)} integers", data)


@error(_SECTION, "SemanticTokens")
def token_type_unknown(m: Message) -> Faults:
    """A token's type is not in the legend.

    It is an index into `legend.tokenTypes`, which holds every type that the server uses.
    """
    data, size = _data(m), _legend(m, "tokenTypes")
    if data and size is not None and (worst := max(data[3::5])) >= size:
        yield Fault(f"the type is {worst}, but the legend has {size}", data, data[3::5].index(worst) * 5 + 3)


@error(_SECTION, "SemanticTokens")
def token_modifier_unknown(m: Message) -> Faults:
    """A token has a modifier that is not in the legend.

    Each bit stands for an entry of `legend.tokenModifiers`.
    """
    data, size = _data(m), _legend(m, "tokenModifiers")
    if data and size is not None and (worst := int(max(data[4::5]))) >> size:
        text = f"bit {worst.bit_length() - 1} is set, but the legend has {size} modifiers"
        yield Fault(text, data, data[4::5].index(worst) * 5 + 4)


@warning(_SECTION, "SemanticTokens")
def tokens_overlap(m: Message) -> Faults:
    """Tokens overlap although the client did not declare `overlappingTokenSupport`.

    Such a client drops one of them, or colours the rest of the line wrongly.
    """
    if m.session.lacks(f"{_SUPPORT}.overlappingTokenSupport"):
        data = _data(m)
        for index in range(5, len(data), 5):
            if not data[index] and data[index + 1] < data[index - 3]:
                yield Fault(f"token {index // 5} begins inside the one before", data, index + 1)


@warning(_SECTION, "SemanticTokens")
def token_outside_text(m: Message) -> Faults:
    """A token lies beyond the end of its line or of the document.

    Without `multilineTokenSupport` the client cuts it off there. Often the server counts in another encoding.
    """
    if document := m.settled(m.document):
        lines, one_line = document.lines, m.session.lacks(f"{_SUPPORT}.multilineTokenSupport")
        for index, line, start, end in _placed(data := _data(m)):
            if line >= len(lines):
                yield Fault(f"token {index // 5} is on line {line}, but the document has {len(lines)}", data, index)
            elif _is_past(lines[int(line)], end if one_line else start, document.encoding):
                yield Fault(f"token {index // 5} runs past the end of line {line}", data, index + 2)


@error(_SECTION, "SemanticTokens")
def token_splits_character(m: Message) -> Faults:
    """A token begins or ends inside a character.

    Its start and its length are both counted in the agreed encoding.
    """
    if document := m.settled(m.document):
        lines = document.lines
        for index, line, start, end in _placed(data := _data(m)):
            if (
                line < len(lines)
                and not (text := lines[int(line)]).isascii()
                and any(is_inside(text, int(offset), document.encoding) for offset in (start, end))
            ):
                yield Fault(f"token {index // 5} at {line}:{start} splits a character", data, index + 1)


@warning(_SECTION, "textDocument/semanticTokens/full/delta")
def token_result_unknown(m: Message) -> Faults:
    """A delta is asked for against a result that the server never gave for that document.

    `previousResultId` is the `resultId` of an earlier full or delta response.
    """
    session, previous = m.session, m.params["previousResultId"]
    if (identity(subject(m)), previous) not in session.results and not (session.results.overflowed or session.unread):
        yield Fault(f"no result had the id {shown(previous)}", m.params, "previousResultId")


@error(_SECTION, "SemanticTokensDelta")
def token_edit_out_of_bounds(m: Message) -> Faults:
    """An edit of semantic tokens reaches past the end of the previous data.

    `start` and `deleteCount` count integers of the result that the request named.
    """
    if (size := m.session.previous_size(m)) is not None:
        for edit in m.structures["SemanticTokensDelta"][0]["edits"]:
            if edit["start"] + edit["deleteCount"] > size:
                yield Fault(f"the edit reaches past the {size} integers of the previous result", edit)


@error(_SECTION, "SemanticTokensDelta")
def token_edits_overlap(m: Message) -> Faults:
    """Two edits of semantic tokens overlap.

    All refer to the same previous data, in any order.
    """
    edits = m.structures["SemanticTokensDelta"][0]["edits"]
    if edit := first_overlap([(edit["start"], edit["start"] + edit["deleteCount"], edit) for edit in edits]):
        yield Fault(f"the edit at {edit['start']} overlaps another", edit)


@error(_SECTION, "SemanticTokensDelta")
def token_edits_misaligned(m: Message) -> Faults:
    """The edits of semantic tokens leave data that is not a multiple of five integers.

    One edit may cut through a token, but together they add or remove whole ones.
    """
    edits = m.structures["SemanticTokensDelta"][0]["edits"]
    if (growth := sum(len(edit.get("data", ())) - edit["deleteCount"] for edit in edits)) % 5:
        yield Fault(f"the edits change the length by {growth}", edits)
