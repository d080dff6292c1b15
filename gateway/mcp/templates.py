"""Matching a URI against a template: the forms `{name}`, `{+name}` and `{?a,b}` of RFC 6570."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote


def match(template: str, uri: str) -> dict[str, str] | None:
    """The values of the template's variables; None if the URI is not one of its instances."""
    if (found := _pattern(template).fullmatch(uri)) is None:
        return None
    values = found.groupdict("")
    query = dict(parse_qsl(values.pop("_query", "")))
    return query | {name: unquote(value) for name, value in values.items()}


@lru_cache(256)
def _pattern(template: str) -> re.Pattern[str]:
    def variable(name: str) -> str:
        if name.startswith("?"):
            return r"(?:\?(?P<_query>.*))?"
        return f"(?P<{name[1:]}>[^?]+)" if name.startswith("+") else f"(?P<{name}>[^/?&]+)"

    parts = re.split(r"\{(.*?)\}", template)
    return re.compile("".join(variable(part) if index % 2 else re.escape(part) for index, part in enumerate(parts)))
