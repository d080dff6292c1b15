"""The kinds of file that an agent reads, each as a text with and without our parts."""

import contextlib
import copy
import json
import os
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from gateway.cli.setup import splicing
from gateway.cli.setup.parts import Json, Part, Unfit, Wanted
from gateway.languages import jsonc

_HEADING: Final = "// `gateway setup opencode --write` writes this anew, and `--remove` deletes it."
_PLUGIN: Final = """\
import { execFile } from "node:child_process"

const [program, ...args] = COMMAND

// What `gateway hook` has for the model; nothing if it cannot be run.
const ask = (event) =>
  new Promise((resolve) => {
    const child = execFile(program, args, (_, reply) => {
      try {
        resolve(JSON.parse(reply).hookSpecificOutput.additionalContext)
      } catch {
        resolve("")
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })

export const Gateway = async ({ directory }) => {
  const untold = new Map() // What a session's start had to say waits for its first tool.
  return {
    "chat.message": async ({ sessionID }) => {
      const text = await ask({ hook_event_name: "SessionStart", session_id: sessionID, cwd: directory })
      if (text) untold.set(sessionID, text)
    },
    "tool.execute.after": async ({ sessionID }, output) => {
      const latest = await ask({ hook_event_name: "PostToolUse", session_id: sessionID, cwd: directory })
      const text = [untold.get(sessionID), latest].filter(Boolean).join("\\n")
      untold.delete(sessionID)
      if (text && output.content) output.content.push({ type: "text", text }) // An MCP tool's result.
      else if (text) output.output += "\\n\\n" + text
    },
  }
}
"""


class SettingsFile(msgspec.Struct, frozen=True):
    """JSON or TOML that is the user's, with parts of ours."""

    names: Sequence[str]
    """Paths from the project's root or from `~`. The first that exists counts; if none does, the last."""
    parts: Sequence[Part]

    def path(self, root: Path) -> Path:
        names = [name.replace("$CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex") for name in self.names]
        paths = [root / os.path.expanduser(name) for name in names]
        return next(filter(Path.exists, paths), paths[-1])

    def load(self, text: str) -> Json:
        try:
            settings = tomllib.loads(text) if self._is_toml else jsonc.loads(text)
        except (ValueError, RecursionError) as error:
            raise Unfit(f"it is not valid: {error}") from None
        if not isinstance(settings, dict):
            raise Unfit("it should be an object")
        return settings

    def added(self, text: str, wanted: Wanted) -> str:
        return self._changed(text, lambda part, settings: part.add(settings, wanted), {})

    def removed(self, text: str, wanted: Wanted, users: str) -> str:
        """`users` is the text from before we first wrote."""
        own = self.load(users)
        return self._changed(text, lambda part, settings: part.remove(settings, wanted, own), own)

    @property
    def _is_toml(self) -> bool:
        return self.names[-1].endswith(".toml")

    def _changed(self, text: str, change: Callable[[Part, Json], None], users: Json) -> str:
        settings = copy.deepcopy(before := self.load(text))
        for part in self.parts:
            change(part, settings)
        _drop_emptied(settings, before, users)
        spliced = (splicing.spliced_toml if self._is_toml else splicing.spliced_json)(text, settings)
        with contextlib.suppress(Unfit):
            if self.load(spliced) == settings:
                return spliced
        raise Unfit("it is written in a form that we cannot change; do it by hand")


def _drop_emptied(settings: Json, before: Json, users: Any) -> None:
    """Take out the objects and arrays that were there only to hold our parts."""
    users = users if isinstance(users, dict) else {}
    for key, value in list(settings.items()):
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            _drop_emptied(value, before[key], users.get(key))
        if value in ({}, []) and before.get(key) and key not in users:
            del settings[key]


class PluginFile(msgspec.Struct, frozen=True):
    """opencode has no command hooks. This script, which is all ours, runs `gateway hook` for it."""

    name: str

    def path(self, root: Path) -> Path:
        return root / self.name

    def added(self, text: str, wanted: Wanted) -> str:
        if not wanted.has_hooks:
            return text
        if text and _HEADING not in text:
            raise Unfit("it is not one that this command wrote; move it away first")
        return f"{_HEADING}\n{_PLUGIN.replace('COMMAND', json.dumps(wanted.line('hook')))}"

    def removed(self, text: str, wanted: Wanted, users: str) -> str:
        return users if _HEADING in text else text


File = SettingsFile | PluginFile
