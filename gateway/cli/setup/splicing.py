"""Setting values in JSON and TOML by splicing the text, so that comments, order, spacing and line ends all stay."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Final

_STRING: Final = r'"(?:[^"\\]|\\.)*"'
_COMMENT: Final = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.S)
_TRAILING_COMMA: Final = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])", re.S)
_GAP: Final = re.compile(r"[\s,:]*")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Every other character keeps its offset and its line."""
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def load_json(text: str) -> Any:
    """Comments and trailing commas are allowed, as in VS Code's and opencode's files. Raises `ValueError`."""
    return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text)).rstrip() or "{}")


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _members(plain: str, opening: int) -> tuple[dict[str, tuple[int, int]], int]:
    """The span of each value in the object that opens here, and where it closes."""

    def skip(offset: int) -> int:
        return found.end() if (found := _GAP.match(plain, offset)) else offset

    spans, at, decode = {}, skip(opening + 1), json.JSONDecoder().raw_decode
    while plain[at] != "}":
        key, at = decode(plain, at)
        _, end = decode(plain, at := skip(at))
        spans[key], at = (at, end), skip(end)
    return spans, at


def put_json(text: str, path: Sequence[str], value: object) -> str:
    """All that is on the way to the value must be an object, or absent."""
    newline = _newline(text)
    if not _blanked(_COMMENT, text).strip():
        text = f"{text.rstrip()}{newline}{{}}{newline}".lstrip()
    uncommented = _blanked(_COMMENT, text)
    plain = _blanked(_TRAILING_COMMA, uncommented)
    step = found[1] if (found := re.search(r'^([ \t]+)"', plain, re.M)) else "  "

    def written(value: object, depth: int) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", newline + step * depth)

    start = end = plain.index("{")
    for depth, key in enumerate(path, 1):
        spans, closing = _members(plain, start)
        if key not in spans:
            for inner in reversed(path[depth:]):
                value = {inner: value}
            last, cut = len(uncommented[:closing].rstrip()), len(text[:closing].rstrip())
            comma = "" if uncommented[last - 1] in "{," else ","
            member = f"{newline}{step * depth}{json.dumps(key)}: {written(value, depth)}"
            rest = text[cut:] if "\n" in text[cut:closing] else newline + step * (depth - 1) + text[closing:]
            return text[:last] + comma + text[last:cut] + member + rest
        start, end = spans[key]
    return text[:start] + written(value, len(path)) + text[end:]


def toml_value(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{toml_value(key)} = {toml_value(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)


def toml_header(text: str, table: Sequence[str]) -> re.Match[str] | None:
    name = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(part)}[\"']?" for part in table)
    return re.search(rf"^[ \t]*\[[ \t]*{name}[ \t]*\][^\r\n]*", text, re.M)


def put_toml(text: str, table: Sequence[str], values: Mapping[str, object]) -> str:
    """It knows a table by its header and a value by its line. TOML has other spellings, so check the result."""
    newline = _newline(text)
    if (header := toml_header(text, table)) is None:
        lines = [f"[{'.'.join(table)}]", *(f"{key} = {toml_value(value)}" for key, value in values.items()), ""]
        return text + ("" if not text else newline if text.endswith("\n") else 2 * newline) + newline.join(lines)
    body, *rest = re.split(r"^(?=[ \t]*\[)", text[header.end() :], maxsplit=1, flags=re.M)
    for key, value in reversed(list(values.items())):
        if old := re.search(rf"^[ \t]*{key}[ \t]*=[ \t]*({_STRING}|'[^']*'|\[[^\]]*\]|\{{[^}}]*\}})", body, re.M):
            body = body[: old.start(1)] + toml_value(value) + body[old.end(1) :]
        else:
            body = f"{newline}{key} = {toml_value(value)}{body}"
    return text[: header.end()] + body + "".join(rest)
