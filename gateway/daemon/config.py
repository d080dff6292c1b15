"""The configuration: typed, and strict about keys, so that no setting is silently ignored."""

import difflib
import json
import os
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, UnsetType

from gateway.lsp.description import ChangeName, DiagnosticsMode, Packages
from gateway.protocol.errors import UsageError
from gateway.runtime import home as gateway_home
from gateway.runtime import watchers
from gateway.runtime.logs import LogLevel
from gateway.runtime.watchers import WatcherKind

T = TypeVar("T")


class ServerConfig(msgspec.Struct, kw_only=True):
    """A new server, or changes to one in the catalogue."""

    command: Annotated[list[str], Meta(min_length=1)] | UnsetType = UNSET
    extensions: list[str] | UnsetType = UNSET
    language_id: str = ""
    root: str | UnsetType = UNSET
    root_markers: list[str] | UnsetType = UNSET
    settings: dict[str, Any] = {}
    initialization_options: dict[str, Any] = {}
    env: dict[str, str] = {}
    companion: bool | UnsetType = UNSET
    asked_by: dict[str, str] | UnsetType = UNSET
    on_request: bool | UnsetType = UNSET
    only_for: list[str] | UnsetType = UNSET
    spans_projects: bool | UnsetType = UNSET
    settings_files: list[str] | UnsetType = UNSET
    diagnostics: DiagnosticsMode | UnsetType = UNSET
    ready_log: str | UnsetType = UNSET
    indexing: str | bool | UnsetType = UNSET
    needs_open_files: bool | UnsetType = UNSET
    install: str | UnsetType = UNSET
    packages: Packages | UnsetType = UNSET
    only_with: str | UnsetType = UNSET
    extends: list[str] | UnsetType = UNSET
    capabilities: dict[str, Any] = {}
    acknowledges: list[str] | UnsetType = UNSET
    reopen_on: list[ChangeName] | UnsetType = UNSET
    compiles_on_save: bool | UnsetType = UNSET
    sees_unsaved: bool | UnsetType = UNSET
    caches_by_text: bool | UnsetType = UNSET
    counts_characters: bool | UnsetType = UNSET
    obeys_gitignore: bool | UnsetType = UNSET
    omits_declaration: bool | UnsetType = UNSET
    adapter: str | UnsetType = UNSET


class ProjectConfig(msgspec.Struct, kw_only=True):
    use: list[str] = []
    servers: dict[str, ServerConfig] = {}
    languages: dict[str, dict[str, Any]] = {}
    """New languages, or changes to those in the catalogue, with the keys of `Language`."""


class Config(ProjectConfig, kw_only=True):
    plugins: list[str] | None = None
    projects: dict[str, ProjectConfig] = {}
    plugin: dict[str, dict[str, Any]] = {}
    log_level: LogLevel = "info"
    deadline: Annotated[float, Meta(gt=0)] = 50
    server_idle_seconds: Annotated[float, Meta(gt=0)] = 1800
    daemon_idle_seconds: Annotated[float, Meta(gt=0)] = 3600
    max_servers: Annotated[int, Meta(ge=1)] = 12
    watcher: WatcherKind = "auto"

    def __post_init__(self) -> None:
        if reason := watchers.lack(self.watcher):
            raise UsageError(f'watcher = "{self.watcher}" {reason}')


def home() -> Path:
    return Path(gateway_home.path())


def path_of(given: Path | None) -> Path:
    """The file that `--config` names, or else the user's."""
    usual = home() if os.environ.get("GATEWAY_HOME") else Path("~/.config/gateway").expanduser()
    return given or usual / "gateway.toml"


def load(given: Path | None) -> Config:
    """The user's file may be absent; one that is given may not."""
    path = path_of(given)
    if given is None and not path.exists():
        return Config()
    from gateway.daemon import foreign_config

    try:
        text = path.read_text("utf-8-sig")
        data = json.loads(text) if path.suffix.lower() == ".json" else msgspec.toml.decode(text)
        return typed(foreign_config.translate(data), Config)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8: save it as UTF-8") from None
    except (OSError, json.JSONDecodeError, msgspec.DecodeError, RecursionError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def typed(data: object, shape: type[T], where: str = "") -> T:
    try:
        return msgspec.convert(_checked(data, shape, where), shape)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$.", f"`{where}")) from None


def _checked(data: object, shape: Any, where: str) -> object:
    """The data, with each of a fixed choice of words in its own letter case. Raises for an unknown key or word."""
    members = typing.get_args(shape)
    if isinstance(shape, type) and issubclass(shape, msgspec.Struct) and isinstance(data, Mapping):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
        for key in data:
            if key not in fields:
                near = difflib.get_close_matches(key.lower(), fields, 1, 0)
                raise UsageError(f"unknown key {where}{key}" + (f"; the nearest is {where}{near[0]}" if near else ""))
        return {key: _checked(value, fields[key], f"{where}{key}.") for key, value in data.items()}
    if typing.get_origin(shape) is dict and isinstance(data, Mapping):
        return {key: _checked(value, members[1], f"{where}{key}.") for key, value in data.items()}
    if typing.get_origin(shape) is list and isinstance(data, list):
        return [_checked(value, members[0], where) for value in data]
    if isinstance(data, str) and (words := _words(shape)) and data not in words:
        if same := [word for word in words if word.lower() == data.lower()]:
            return same[0]
        raise UsageError(f"{where.removesuffix('.')} is one of {', '.join(words)}; not {data!r}")
    return data


def _words(shape: Any) -> list[str]:
    """The words of a `Literal` type, which may be optional."""
    if typing.get_origin(shape) is typing.Union:
        shape, *others = (each for each in typing.get_args(shape) if each not in (UnsetType, type(None)))
        if others:
            return []
    return [each for each in typing.get_args(shape) if isinstance(each, str) and typing.get_origin(shape) is Literal]
