"""Symbols, places, documentation and diagnostics in the forms that one editor has declared; agents declare more."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final

from msgspec import Raw

from gateway.lsp.editor.fitting import dig
from gateway.lsp.editor.translation import OPAQUE_KEYS, decoded
from gateway.lsp.process.capabilities import PULL
from gateway.protocol.jsonrpc import Json
from gateway.protocol.uris import path_to_uri

Fit = Callable[[object], object]

_OUTLINE: Final = "textDocument/documentSymbol"
_KINDS: Final = {_OUTLINE: ("textDocument", "documentSymbol"), "workspace/symbol": ("workspace", "symbol")}
_OLDER_KIND: Final = {19: 5, 20: 7, 21: 14, 22: 14, 23: 5, 24: 8, 25: 12, 26: 13}
"""For each kind of symbol that came after LSP's first version, the nearest one that it had."""
_COMPLETION: Final = ("completion", "completionItem", "documentationFormat")
_FORMATS: Final = {
    "textDocument/hover": ("hover", "contentFormat"),
    "textDocument/completion": _COMPLETION,
    "completionItem/resolve": _COMPLETION,
    "textDocument/signatureHelp": ("signatureHelp", "signatureInformation", "documentationFormat"),
}
_HAS_MARKDOWN: Final = re.compile(rb'"markdown"')
_MAY_LINK: Final = ("definition", "typeDefinition", "implementation")
_HAS_LINKS: Final = re.compile(rb'"targetUri"')
_HAS_TAGS: Final = re.compile(rb'"tags"')
_MARKUP: Final = re.compile(
    r"""^[ ]*+(?P<fence>`{3,}+)[^`\n]*+\n(?P<block>.*?)(?:^[ ]*+(?P=fence)`*+[ \r]*+(?:\n|\Z)|\Z)
      | (?P<ticks>`++)(?P<code>[^\n]+?)(?P=ticks)
      | \\(?P<escaped>[!-/:-@\[-`{-~])
      | (?<!\w)\[(?P<label>[^][\n]++)\]\([^()\s]++\)
      | (?<![\w*])\*\*(?P<strong>[^*\s][^*\n]*+)\*\*
      | ^\#{1,6}[ ]
      | (?P<space>&nbsp;)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


class Forms:
    def __init__(self, editor: Json) -> None:
        features = editor.get("textDocument")
        self._takes_trees = dig(features, "documentSymbol", "hierarchicalDocumentSymbolSupport")
        self._takes_tags = any(dig(features, each, "tagSupport") for each in ("publishDiagnostics", "diagnostic"))
        self._old_kinds = {
            method for method, keys in _KINDS.items() if not dig(editor, *keys, "symbolKind", "valueSet")
        }
        plain = [method for method, keys in _FORMATS.items() if "markdown" not in (dig(features, *keys) or ())]
        # We ask for Markdown only in hovers, but some servers then write all their documentation in it.
        self._fits: dict[str, Fit] = dict.fromkeys(plain if "textDocument/hover" in plain else (), _without_markdown)
        unlinked = (name for name in _MAY_LINK if not dig(features, name, "linkSupport"))
        self._fits |= {f"textDocument/{name}": _without_links for name in unlinked}
        if not self._takes_tags:
            self._fits[PULL] = self.diagnostics

    def fit(self, method: str, path: Path | None) -> Fit | None:
        """What turns the result of a request about a document into the editor's form; None if it has that already."""
        flatten = method == _OUTLINE and not self._takes_trees
        if not flatten and method not in self._old_kinds:
            return self._fits.get(method)

        def fit(result: object) -> object:
            symbols = decoded(result)
            if symbols and method in self._old_kinds:
                _use_older_kinds(symbols)
            return list(_flattened(symbols, path_to_uri(path))) if symbols and flatten and path else symbols

        return fit

    def diagnostics(self, payload: object) -> object:
        """A payload with its diagnostics in the editor's form.

        They keep their `data`, which some editors hand back without declaring so.
        """
        if self._takes_tags or (isinstance(payload, Raw) and not _HAS_TAGS.search(payload)):
            return payload
        return _each_object(decoded(payload), _untagged)


def _flattened(symbols: list[Json], uri: str, container: str = "") -> Iterator[Json]:
    """A tree of `DocumentSymbol`s as a list of `SymbolInformation`."""
    for symbol in symbols:
        if "location" in symbol:
            yield symbol
            continue
        flat: Json = {key: symbol[key] for key in ("name", "kind", "tags", "deprecated") if key in symbol}
        flat["location"] = {"uri": uri, "range": symbol["range"]}
        yield flat | ({"containerName": container} if container else {})
        yield from _flattened(symbol.get("children") or [], uri, symbol["name"])


def _use_older_kinds(symbols: list[Json]) -> None:
    for symbol in symbols:
        symbol["kind"] = _OLDER_KIND.get(symbol["kind"], symbol["kind"])
        _use_older_kinds(symbol.get("children") or [])


def _without_links(result: object) -> object:
    def location(value: Json) -> Json:
        return {"uri": value["targetUri"], "range": value["targetSelectionRange"]} if "targetUri" in value else value

    return (
        result if isinstance(result, Raw) and not _HAS_LINKS.search(result) else _each_object(decoded(result), location)
    )


def _untagged(value: Json) -> Json:
    return {key: item for key, item in value.items() if key != "tags"}


def _without_markdown(result: object) -> object:
    def plain(value: Json) -> Json:
        return {"kind": "plaintext", "value": _as_text(value["value"])} if value.get("kind") == "markdown" else value

    if isinstance(result, Raw) and not _HAS_MARKDOWN.search(result):
        return result
    return _each_object(decoded(result), plain)


def _as_text(markdown: str) -> str:
    """Markdown without the marks that get in the way of reading it as text. Code stays as it is."""

    def shown(found: re.Match[str]) -> str:
        if inner := found["label"] or found["strong"]:
            return _as_text(inner)
        return found["block"] or found["code"] or found["escaped"] or (" " if found["space"] else "")

    return _MARKUP.sub(shown, markdown).strip("\n")


def _each_object(value: Any, change: Callable[[Json], Json]) -> Any:
    """A copy of a value with `change` applied to every object.

    Parts that the server wants back as they were are spared.
    """
    if isinstance(value, list):
        return [_each_object(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: item if key in OPAQUE_KEYS else _each_object(item, change) for key, item in change(value).items()}
