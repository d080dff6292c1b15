"""Each agent's settings file, our entry in it, and merging that in without losing anything."""

import codecs
import contextlib
import os
import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.cli.setup import installation, splicing
from gateway.protocol.errors import GatewayError

_NAME: Final = "gateway"
_DESKTOP: Final = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"

Json = dict[str, Any]


class Agent(msgspec.Struct, frozen=True):
    files: Sequence[str]
    """From the project's root, or from `~`. The first that exists counts; if none does, the last."""
    key: str = "mcpServers"
    fixed: Mapping[str, str] = {}
    env_key: str = "env"
    has_args: bool = True
    """Else the whole command line is one array."""

    def file(self, root: Path) -> Path:
        names = [name.replace("$CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex") for name in self.files]
        paths = [root / os.path.expanduser(name) for name in names]
        return next(filter(Path.exists, paths), paths[-1])

    def merged(self, file: Path, text: str, options: Sequence[str]) -> str:
        """The text with our entry. One from before keeps its other keys, and each option that is not given anew."""
        is_toml = file.suffix == ".toml"
        load = tomllib.loads if is_toml else splicing.load_json
        put = splicing.put_toml if is_toml else _put_json
        try:
            before = load(text)
        except (ValueError, RecursionError) as error:
            raise GatewayError(f"{file} stays as it was, for it is not valid: {error}") from None
        servers = before.get(self.key, {}) if isinstance(before, dict) else None
        if not isinstance(servers, dict):
            raise GatewayError(f"{file} stays as it was: it should be an object, and so should {self.key} in it")
        old = servers.get(_NAME, {})
        if (old_options := self._options_in(old)) is None:
            raise GatewayError(f"{file} stays as it was: its {_NAME!r} does not run `gateway mcp`; rename or remove it")
        entry, path = self._entry(_combined(old_options, options), old), [self.key, _NAME]
        changes = {key: value for key, value in entry.items() if old.get(key) != value}
        if self.env_key in changes and (not is_toml or splicing.toml_header(text, [*path, self.env_key])):
            del changes[self.env_key]  # Ours go in one by one, so that comments among the user's stay.
            text = put(put(text, path, changes), [*path, self.env_key], installation.environment())
        elif changes:
            text = put(text, path, changes)
        with contextlib.suppress(ValueError):
            if load(text) == before | {self.key: servers | {_NAME: old | entry}}:
                return text
        raise GatewayError(f"{file} stays as it was: its {self.key} is in a form that we cannot add to; do it by hand")

    def _options_in(self, entry: Any) -> list[str] | None:
        """Those after `gateway mcp`; None if the entry is for something else."""
        if entry == {}:
            return []
        try:
            line = [entry["command"], *entry["args"]] if self.has_args else entry["command"]
            at = line.index("mcp", 1)
            is_ours = os.path.basename(line[at - 1]) == _NAME and isinstance(entry.get(self.env_key, {}), dict)
            return list(line[at + 1 :]) if is_ours and (at == 1 or line[at - 2] == "-m") else None
        except (LookupError, TypeError, ValueError, AttributeError):
            return None

    def _entry(self, options: Sequence[str], old: Json) -> Json:
        line = [*installation.program(), "mcp", *options]
        entry: Json = {**self.fixed, **({"command": line[0], "args": line[1:]} if self.has_args else {"command": line})}
        if env := installation.environment():
            entry[self.env_key] = old.get(self.env_key, {}) | env
        return entry

    def write(self, file: Path, options: Sequence[str]) -> bool:
        """Whether anything had to change."""
        try:
            data = file.read_bytes() if file.exists() else b""
            text = data.decode("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise GatewayError(f"cannot read {file}: {reason}") from None
        if (merged := self.merged(file, text, options)) == text:
            return False
        installation.replace_file(file, merged.encode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"))
        return True


def _put_json(text: str, table: Sequence[str], values: Mapping[str, object]) -> str:
    for key, value in values.items():
        text = splicing.put_json(text, [*table, key], value)
    return text


def _combined(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """An option that is given anew replaces the old ones of its name, with their values."""
    kept, keeps = [], True
    for word in old:
        if word.startswith("--"):
            keeps = word.partition("=")[0] not in new
        if keeps:
            kept.append(word)
    return [*kept, *new]


AGENTS: Final = {
    "claude-code": Agent([".mcp.json"]),
    "claude-desktop": Agent([f"{_DESKTOP}/Claude/claude_desktop_config.json"]),
    "codex": Agent(["$CODEX_HOME/config.toml"], "mcp_servers"),
    "cursor": Agent([".cursor/mcp.json"]),
    "gemini": Agent([".gemini/settings.json"]),
    "opencode": Agent(["opencode.jsonc", "opencode.json"], "mcp", {"type": "local"}, "environment", has_args=False),
    "vscode": Agent([".vscode/mcp.json"], "servers", {"type": "stdio"}),
}
