"""What we put into an agent's settings, and how it is taken out again. All here works on parsed values."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Final, Protocol, TypeVar

import msgspec

from gateway.cli.forwarding import hook

Json = dict[str, Any]
T = TypeVar("T", Json, list[Any])

NAME: Final = "gateway"
_SPARE_SECONDS: Final = 10


class Unfit(Exception):
    """The settings have something else where ours should go."""


class Wanted(msgspec.Struct, frozen=True):
    """How an agent or editor is to run the gateway."""

    program: Sequence[str]
    env: Mapping[str, str] = {}
    options: Sequence[str] = ()
    reading_tools: Sequence[str] = ()
    has_hooks: bool = True

    def line(self, command: str) -> list[str]:
        """The command line, for settings that have no place for an environment."""
        assignments = [f"{name}={value}" for name, value in self.env.items()]
        return [*(["env", *assignments] if assignments else []), *self.program, command, *self.options]


class Part(Protocol):
    def add(self, settings: Json, wanted: Wanted) -> None:
        """Put ours in, or bring it up to date."""

    def remove(self, settings: Json, wanted: Wanted, users: Json) -> None:
        """Take ours out, but for what `users`, the settings from before we first wrote, had too."""


def _at(settings: Json, keys: Sequence[str], empty: T) -> T:
    """The object or array that some keys lead to, made if need be."""
    value: Any = settings
    for depth, key in enumerate(keys, 1):
        absent = empty if depth == len(keys) else {}
        if not isinstance(value := value.setdefault(key, absent), type(absent)):
            raise Unfit(f"its {'.'.join(keys[:depth])} should be an {'array' if absent == [] else 'object'}")
    found: T = value
    return found


def _get(settings: Any, keys: Sequence[str], empty: T) -> T:
    """As `_at`, but what is absent or of another kind counts as empty."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings if isinstance(settings, type(empty)) else empty


def _options_after(command: str, line: Sequence[object]) -> list[str] | None:
    """The words after `gateway COMMAND`; None if the line runs something else."""
    words = [str(word) for word in line]
    if command not in words[1:] or os.path.basename(words[(at := words.index(command, 1)) - 1]) != NAME:
        return None
    runs_it = words[at - 2] == "-m" or all(word == "env" or "=" in word for word in words[: at - 1])
    return words[at + 1 :] if runs_it else None


class Server(msgspec.Struct, frozen=True):
    """The MCP entry. One from before keeps its other keys."""

    key: str = "mcpServers"
    defaults: Mapping[str, object] = {}
    env_key: str = "env"
    has_args: bool = True
    """Whether the arguments have a key of their own. If not, the whole command line is one array."""

    def options(self, settings: Json) -> list[str] | None:
        """The options in the entry that is there; None if that entry runs something else."""
        entry = _get(settings, [self.key], {}).get(NAME, {})
        if not isinstance(entry, dict) or not entry:
            return [] if entry == {} else None
        line = [entry.get("command"), *_get(entry, ["args"], [])] if self.has_args else _get(entry, ["command"], [])
        return _options_after("mcp", line)

    def add(self, settings: Json, wanted: Wanted) -> None:
        if self.options(settings) is None:
            raise Unfit(f"its {NAME!r} does not run `gateway mcp`; rename or remove it")
        entry, line = _at(settings, [self.key, NAME], {}), [*wanted.program, "mcp", *wanted.options]
        entry |= {"command": line[0], "args": line[1:]} if self.has_args else {"command": line}
        if wanted.env:
            _at(settings, [self.key, NAME, self.env_key], {}).update(wanted.env)
        entry |= {key: value for key, value in self.defaults.items() if key not in entry}

    def remove(self, settings: Json, wanted: Wanted, users: Json) -> None:
        servers = _get(settings, [self.key], {})
        if NAME in servers and self.options(settings) is not None:
            if earlier := _get(users, [self.key, NAME], {}):
                servers[NAME] = earlier
            else:
                del servers[NAME]


class Listed(msgspec.Struct, frozen=True):
    """Words in an array that the user may have words in too."""

    keys: Sequence[str]
    words: Sequence[str] = ()
    tool_prefix: str = ""
    """If this is set, the name of each tool that only reads is listed too, after this prefix."""

    def add(self, settings: Json, wanted: Wanted) -> None:
        if words := self._words(wanted):
            listed = _at(settings, self.keys, [])
            listed += [word for word in words if word not in listed]

    def remove(self, settings: Json, wanted: Wanted, users: Json) -> None:
        ours = [word for word in self._words(wanted) if word not in _get(users, self.keys, [])]
        listed = _get(settings, self.keys, [])
        listed[:] = [word for word in listed if word not in ours]

    def _words(self, wanted: Wanted) -> list[str]:
        return [*self.words, *(self.tool_prefix + tool for tool in wanted.reading_tools if self.tool_prefix)]


class Default(msgspec.Struct, frozen=True):
    """A setting at the top of the file, unless the user has chosen one."""

    key: str
    value: object

    def add(self, settings: Json, wanted: Wanted) -> None:
        settings.setdefault(self.key, self.value)

    def remove(self, settings: Json, wanted: Wanted, users: Json) -> None:
        if settings.get(self.key) == self.value and self.key not in users:
            del settings[self.key]


class Hooks(msgspec.Struct, frozen=True):
    """One handler for each event. One from before gets the new command, and keeps its other keys."""

    start: str
    step: str
    stop: str
    grouped: bool = True
    """An event has groups of handlers, and not the handlers themselves."""
    units_a_second: int = 1
    beside: Mapping[str, object] = {}
    """What the file must also have."""

    def add(self, settings: Json, wanted: Wanted) -> None:
        if not wanted.has_hooks:
            return
        settings |= {key: value for key, value in self.beside.items() if key not in settings}
        command = shlex.join(wanted.line("hook"))
        for moment, event in ("start", self.start), ("step", self.step), ("stop", self.stop):
            entries = _at(settings, ["hooks", event], [])
            ours = [each for handlers in self._lists(entries) for each in handlers if _is_ours(each)]
            for handler in ours:
                handler["command"] = command
            if not ours:
                timeout = (hook.SECONDS[moment] + _SPARE_SECONDS) * self.units_a_second
                handler = {"type": "command", "command": command, "timeout": timeout}
                entries.append({"hooks": [handler]} if self.grouped else handler)

    def remove(self, settings: Json, wanted: Wanted, users: Json) -> None:
        for event in self.start, self.step, self.stop:
            if any(_is_ours(each) for own in self._lists(_get(users, ["hooks", event], [])) for each in own):
                continue
            entries = _get(settings, ["hooks", event], [])
            for handlers in [each for each in self._lists(entries) if any(map(_is_ours, each))]:
                handlers[:] = [each for each in handlers if not _is_ours(each)]
                if not handlers:
                    entries[:] = [group for group in entries if _get(group, ["hooks"], []) is not handlers]
        if not any(_get(settings, ["hooks"], {}).values()):
            for key in self.beside.keys() - users.keys():
                settings.pop(key, None)

    def _lists(self, entries: list[Any]) -> list[list[Any]]:
        return [_get(group, ["hooks"], []) for group in entries] if self.grouped else [entries]


def _is_ours(handler: Any) -> bool:
    try:
        return _options_after("hook", shlex.split(handler["command"] or "")) is not None
    except (LookupError, TypeError, ValueError, AttributeError):
        return False
