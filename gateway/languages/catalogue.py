"""The catalogue as it is shipped, and laying the descriptions of plugins and users over it."""

import functools
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.lsp.calls.selection import Choices
from gateway.lsp.description import LanguageServer, Packages
from gateway.protocol.errors import UsageError
from gateway.syntax.language import Language

_FOLDERS: Final = ("python", "typescript", "rust", "c", "lua", "go", "bash", "svelte")
_NOT_INHERITED: Final = ("name", "like", "files", "interpreters", "servers", "editors")
_UNDESCRIBED: Final = Language(name="")


@functools.cache
def catalogue() -> Choices:
    languages: list[Language] = []
    servers: list[LanguageServer] = []
    here = Path(__file__).parent
    for path in (*(here / folder / "language.toml" for folder in _FOLDERS), here / "languages.toml"):
        tables = tomllib.loads(path.read_text("utf-8"))
        languages += [_language(name, table, path.parent) for name, table in tables["languages"].items()]
        for name, table in tables["servers"].items():
            indexing = None if table.get("indexing") is False else table.get("indexing", "")
            packages = Packages(**table["packages"]) if "packages" in table else None
            servers.append(LanguageServer(name=name, **table | {"indexing": indexing, "packages": packages}))
    return extended(Choices({}), languages, servers)


def _language(name: str, table: dict[str, Any], folder: Path) -> Language:
    if grammar := table.get("grammar"):
        files = [grammar["query"]] if isinstance(grammar["query"], str) else grammar["query"]
        grammar["query"] = [str(folder / file) for file in files]
    return msgspec.convert(table | {"name": name}, Language)


def extended(below: Choices, languages: Sequence[Language], servers: Iterable[LanguageServer]) -> Choices:
    """The choices `below`, with more descriptions. A description replaces an earlier one of its name."""
    all_servers = {**below.servers, **{server.name: server for server in servers}}
    described = {name: each for name, each in below.described.items() if name not in {it.name for it in languages}}
    described |= {language.name: language for language in languages}
    for language in languages:
        old = below.described.get(language.name, _UNDESCRIBED)
        for name in dict.fromkeys([*old.servers, *language.servers]):
            if name not in all_servers:
                raise UsageError(f"the language {language.name} names the server {name}: add it as [servers.{name}]")
            all_servers[name] = _relinked(all_servers[name], old, language)
        if unknown := [name for name in language.used_by if name not in described]:
            raise UsageError(f"the language {language.name} is used_by {unknown[0]}, which is not known")
        described[language.name] = _inheriting(language, described)
    return Choices(all_servers, below.use, below.own, described)


def _relinked(server: LanguageServer, old: Language, new: Language) -> LanguageServer:
    """A server with the files of a language's new description in place of the old one's."""
    lost = old.files if server.name in old.servers else ()
    kept = {key: name for key, name in server.languages.items() if not (name == old.name and key in lost)}
    gained = dict.fromkeys(new.files, new.name) if server.name in new.servers else {}
    return msgspec.structs.replace(server, languages=kept | gained)


def _inheriting(language: Language, described: Mapping[str, Language], seen: tuple[str, ...] = ()) -> Language:
    if not language.like:
        return language
    if language.like not in described or language.like in seen:
        raise UsageError(f"the language {language.name} cannot be like {language.like}: name another that is known")
    model = _inheriting(described[language.like], described, (*seen, language.name))
    keys = (key for key in Language.__struct_fields__ if key not in _NOT_INHERITED)
    left_out = [key for key in keys if getattr(language, key) == getattr(_UNDESCRIBED, key)]
    return msgspec.structs.replace(language, like="", **{key: getattr(model, key) for key in left_out})
