"""The servers known for each project: the catalogue, what plugins add, and the user's changes on top."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import msgspec

from gateway.daemon.config import Config, ServerConfig
from gateway.daemon.foreign_config import name_for
from gateway.lsp.calls.selection import Choices
from gateway.lsp.catalogue import CATALOGUE
from gateway.lsp.description import LanguageServer, merged
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime.files import inside


def chooser(config: Config, added: Sequence[LanguageServer]) -> Callable[[Path], Choices]:
    """A function from a root to its servers. What is wrong in the configuration is raised now."""
    general = _with(Choices({server.name: server for server in (*CATALOGUE, *added)}), config.servers, config.use)
    projects = {
        Path(os.path.expanduser(folder)).resolve(): _with(general, project.servers, project.use)
        for folder, project in config.projects.items()
    }

    @lru_cache(256)
    def choices(root: Path) -> Choices:
        folders = sorted((folder for folder in projects if inside(root, folder)), key=lambda folder: len(folder.parts))
        return projects[folders[-1]] if folders else general

    return choices


def _with(below: Choices, changes: Mapping[str, ServerConfig], use: Sequence[str]) -> Choices:
    changed = {name: _changed(name, below, change) for name, change in changes.items()}
    own = [name for name, change in changes.items() if change.extensions is not msgspec.UNSET]
    own += [name for name, change in changes.items() if change.command is not msgspec.UNSET]
    servers = {**{name: changed[name] for name in own}, **below.servers} | changed
    choices = Choices(servers, use or below.use, {*below.own, *own})
    for name in use:
        choices.named(name)
    return choices


def _changed(name: str, below: Choices, change: ServerConfig) -> LanguageServer:
    fields = {key: value for key, value in msgspec.structs.asdict(change).items() if value is not msgspec.UNSET}
    if name not in below.servers and not {"command", "extensions"} <= fields.keys():
        raise UsageError(f"[servers.{name}] is not in the catalogue, so it needs both command and extensions")
    server = below.servers.get(name) or LanguageServer(name=name, command=(), languages={})
    for key in ("settings", "initialization_options", "env"):
        fields[key] = merged(getattr(server, key), fields[key])
    for key in ("ready_log", "indexing"):
        try:
            re.compile(fields.get(key, ""))
        except re.error as error:
            raise UsageError(f"[servers.{name}] {key} is not a regular expression: {error}") from None
    language_id = fields.pop("language_id")
    if "extensions" in fields:
        keys = [key for extension in fields.pop("extensions") for key in _keys(extension)]
        usual = {key: language for each in CATALOGUE for key, language in each.languages.items()}
        fields["languages"] = {
            key: server.languages.get(key) or language_id or usual.get(key) or key.lstrip(".") for key in keys
        }
    elif language_id:
        fields["languages"] = dict.fromkeys(server.languages, language_id)
    return msgspec.structs.replace(server, **fields)


def _keys(extension: str) -> list[str]:
    """`py`, `.py` and `*.py` are one extension. A word may also be a whole file name, as `Makefile` is."""
    if extension == "*":
        return [extension]
    bare = extension.lstrip("*.")
    return [f".{bare.lower()}"] if bare.islower() and "." not in bare else [f".{bare.lower()}", bare]


def with_only(config: Config, language_id: str, command: Sequence[str]) -> tuple[Config, str]:
    """The configuration with one more server, which takes every file, and that server's name."""
    program = shutil.which(command[0])
    if program is None:
        raise GatewayError(f"the language server {command[0]} was not found: give its path, or put it on PATH")
    name = name_for(list(command))
    languages = [server.languages for server in CATALOGUE if server.name == name] or [
        {key: language for key, language in server.languages.items() if language == language_id} for server in CATALOGUE
    ]
    only = msgspec.structs.replace(
        config.servers.get(name, ServerConfig()),
        command=[os.path.abspath(program), *command[1:]],
        extensions=[*(key for each in languages for key in each), "*"],
        language_id=language_id,
    )
    return msgspec.structs.replace(config, servers={**config.servers, name: only}), name
