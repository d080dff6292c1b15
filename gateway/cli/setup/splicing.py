"""Changing JSON and TOML by splicing the text, so that comments, order, spacing and line ends all stay.

Both formats have spellings that are not followed here, so the caller parses the result before it trusts it.
"""

import itertools
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from gateway.languages import jsonc

_STRING: Final = r'"(?:[^"\\]|\\.)*"'
_GAP: Final = re.compile(r"[\s,:]*")
_TOML_VALUE: Final = rf"{_STRING}|'[^']*'|\[[^\]]*\]|\{{[^}}]*\}}|\w+"
_GONE: Final = object()

Way = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""


class _Member(NamedTuple):
    start: int
    value: int
    end: int


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def spliced_json(text: str, wanted: Mapping[str, Any]) -> str:
    """The text of an object, changed only where it differs from `wanted`."""
    for way, value in _differences(jsonc.loads(text), wanted, ()):
        if not jsonc.without_comments(text).strip():
            text = f"{text.rstrip()}{_newline(text)}{{}}{_newline(text)}".lstrip()
        text = _splice(text, way, value)
    return text


def _differences(old: Any, new: Any, way: Way) -> Iterator[tuple[Way, Any]]:
    """The steps from one value to another. An index counts after the steps before it."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key, _GONE), new.get(key, _GONE), (*way, key))
    elif isinstance(old, list) and isinstance(new, list):
        kept = 0
        for index, item in enumerate(old):
            stays = len(old) - index <= len(new) - kept or new[kept : kept + 1] == [item]
            yield from _differences(item, new[kept] if stays else _GONE, (*way, kept))
            kept += stays
        yield from (((*way, index), new[index]) for index in range(kept, len(new)))
    elif old != new:
        yield way, new


def _members(plain: str, opening: int) -> tuple[dict[str | int, _Member], int]:
    """The members of the object or array that opens here, and where it closes."""

    def skip(offset: int) -> int:
        return found.end() if (found := _GAP.match(plain, offset)) else offset

    members: dict[str | int, _Member] = {}
    at, decode = skip(opening + 1), json.JSONDecoder().raw_decode
    while plain[at] not in "}]":
        key, value = decode(plain, at) if plain[opening] == "{" else (len(members), at)
        members[key] = _Member(at, value := skip(value), decode(plain, value)[1])
        at = skip(members[key].end)
    return members, at


def _splice(text: str, way: Way, value: object) -> str:
    """Set, add or take out one member of an object or array that is there."""
    newline, uncommented = _newline(text), jsonc.without_comments(text)
    plain = jsonc.plain(text)
    opening = plain.index("{")
    for key in way[:-1]:
        opening = _members(plain, opening)[0][key].value
    members, closing = _members(plain, opening)
    if value is _GONE and len(members) == 1:
        (only,) = members.values()
        if not (text[opening + 1 : only.start] + text[only.end : closing]).strip():
            return text[: opening + 1] + text[closing:]
    if value is _GONE:
        return _without(text, uncommented, members[way[-1]])
    step = found[1] if (found := re.search(r'^([ \t]+)"', plain, re.M)) else "  "
    margin, is_on_one_line = newline + step * len(way), bool(members) and "\n" not in text[opening:closing]
    written = json.dumps(value, indent=None if is_on_one_line else step, ensure_ascii=False).replace("\n", margin)
    if old := members.get(way[-1]):
        return text[: old.value] + written + text[old.end :]
    member = f"{json.dumps(way[-1])}: {written}" if isinstance(way[-1], str) else written
    last, cut = len(uncommented[:closing].rstrip()), len(text[:closing].rstrip())
    head = text[:last] + ("" if uncommented[last - 1] in "{[," else ",") + text[last:cut]
    if is_on_one_line:
        return f"{head} {member}{text[cut:]}"
    rest = text[cut:] if "\n" in text[cut:closing] else margin.removesuffix(step) + text[closing:]
    return head + margin + member + rest


def _without(text: str, uncommented: str, member: _Member) -> str:
    """A member goes with one comma, and with its line if it has that to itself."""
    before, after = text[: member.start], text[member.end :]
    following, preceding = uncommented[member.end :], uncommented[: member.start].rstrip()
    if following.lstrip().startswith(","):
        after = after[: following.index(",")] + after[following.index(",") + 1 :]
    elif preceding.endswith(","):
        before = before[: len(preceding) - 1] + before[len(preceding) :]
    ends_its_line = re.match(r"[ \t]*\r?\n", after)
    return (before.rstrip() if ends_its_line else before.rstrip(" ")) + after


def spliced_toml(text: str, wanted: Mapping[str, Any]) -> str:
    """As `spliced_json`. It knows a table by its header and a value by its line."""
    return _spliced_table(text, (), tomllib.loads(text), wanted)


def _spliced_table(text: str, table: Sequence[str], old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    values = {}
    for key in {**old, **new}:
        inner, value = (*table, key), new.get(key, _GONE)
        if value == old.get(key):
            continue
        if value is _GONE and re.search(_header(inner, r"(?:\.[^\]]*)?"), text):
            text = _without_tables(text, inner)
        elif isinstance(value, dict) and (len(inner) <= 2 or re.search(_header(inner), text)):
            text = _spliced_table(text, inner, old.get(key, {}), value)
        else:
            values[key] = value
    return _put_toml(text, table, values) if values else text


def _toml_value(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_toml_value(key)} = {_toml_value(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)


def _header(table: Sequence[str], more: str = "") -> str:
    name = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(part)}[\"']?" for part in table)
    return rf"(?m:^)[ \t]*\[[ \t]*{name}[ \t]*{more}\][^\r\n]*"


def _without_tables(text: str, table: Sequence[str]) -> str:
    """A table goes with those inside it. Comments after its last value belong to what follows."""
    values = r"(?:(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\s#\[][^\r\n]*)*"
    return re.sub(r"(?m:^\r?\n)?" + _header(table, r"(?:\.[^\]]*)?") + values + r"(?:\r?\n)?", "", text)


def _put_toml(text: str, table: Sequence[str], values: Mapping[str, object]) -> str:
    newline = _newline(text)
    if not table:  # The top has no header. Its values go below the opening comments, as if those were one.
        lines = text.splitlines(keepends=True)
        opening = "".join(itertools.takewhile(lambda line: line.startswith("#") and line.endswith("\n"), lines))
        header_line = f"[top]{newline}"
        return opening + _put_toml(header_line + text[len(opening) :], ["top"], values).removeprefix(header_line)
    if (header := re.search(_header(table), text)) is None:
        assignments = (f"{key} = {_toml_value(value)}" for key, value in values.items() if value is not _GONE)
        lines = [f"[{'.'.join(table)}]", *assignments, ""]
        return text + ("" if not text else newline if text.endswith("\n") else 2 * newline) + newline.join(lines)
    body, *rest = re.split(r"^(?=[ \t]*\[)", text[header.end() :], maxsplit=1, flags=re.M)
    for key, value in reversed(list(values.items())):
        old = re.search(rf"\r?\n[ \t]*{key}[ \t]*=[ \t]*({_TOML_VALUE})", body)
        if value is _GONE:
            body = body[: old.start()] + body[old.end() :] if old else body
        elif old:
            body = body[: old.start(1)] + _toml_value(value) + body[old.end(1) :]
        else:
            body = f"{newline}{key} = {_toml_value(value)}{body}"
    return text[: header.end()] + body + "".join(rest)
