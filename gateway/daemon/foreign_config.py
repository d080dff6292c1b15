"""Other bridges' configuration files, cclsp.json and mcpls.toml, in the shape of ours."""

import os
import re
from typing import Any

import msgspec

from gateway.languages.catalogue import catalogue
from gateway.protocol.errors import UsageError


class _Cclsp(msgspec.Struct, rename="camel"):
    extensions: list[str]
    command: list[str]
    root_dir: str = "."
    initialization_options: dict[str, Any] = {}


class _Mcpls(msgspec.Struct):
    language_id: str
    command: str
    args: list[str] = []
    file_patterns: list[str] = []
    env: dict[str, str] = {}
    initialization_options: dict[str, Any] = {}


class _McplsFile(msgspec.Struct):
    lsp_servers: list[_Mcpls]


class _CclspFile(msgspec.Struct):
    servers: list[_Cclsp]


def translate(data: Any) -> Any:
    """Our own format comes back unchanged."""
    ours: dict[str, Any] = {"servers": {}}
    fields: dict[str, Any]
    if not isinstance(data, dict):
        return data
    if "lsp_servers" in data:
        for entry in msgspec.convert(data, _McplsFile).lsp_servers:
            extensions = [each for pattern in entry.file_patterns for each in _extensions(pattern)]
            fields = {"env": entry.env, "initialization_options": entry.initialization_options}
            if extensions:
                fields |= {"extensions": extensions, "language_id": entry.language_id}
            _add(ours, [entry.command, *entry.args], fields)
    elif isinstance(data.get("servers"), list) or "extensions" in data:
        servers = msgspec.convert(data, _CclspFile).servers if "servers" in data else [msgspec.convert(data, _Cclsp)]
        for server in servers:
            fields = {"extensions": server.extensions, "initialization_options": server.initialization_options}
            _add(ours, server.command, fields | {"root": "" if server.root_dir == "." else server.root_dir})
    else:
        return data
    return ours


def _extensions(pattern: str) -> list[str]:
    name = pattern.rpartition("/")[2]
    if found := re.fullmatch(r"\*\.\{?([\w,+-]+)\}?", name):
        return found[1].split(",")
    if re.fullmatch(r"[\w.-]+", name):
        return [name]
    raise UsageError(f"the file pattern {pattern} names no extension: write it as **/*.ext")


def _add(ours: dict[str, Any], command: list[str], fields: dict[str, Any]) -> None:
    name = name_for(command)
    while name in ours["servers"]:
        name += "_"
    ours["servers"][name] = {"command": command, **fields}


def name_for(command: list[str]) -> str:
    """The catalogue's name for the server that a command runs, so that it gets that server's adapter."""
    programs = [os.path.basename(word).partition("@")[0] for word in command]
    known = (server.name for server in catalogue().servers.values() if server.command[0] in programs)
    return next(known, programs[0] if programs else "server")
