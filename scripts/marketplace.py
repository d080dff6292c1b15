"""The files that make this repository a plugin marketplace for Claude Code and Codex, and an extension of Gemini CLI.

`make docs` writes them from what `gateway setup` knows. They run the `gateway` on the user's PATH.
"""

import json
from pathlib import Path
from typing import Any

import gateway
from gateway.cli.setup.agents import CLAUDE_HOOKS, CODEX_HOOKS, GEMINI_HOOKS
from gateway.cli.setup.parts import NAME, Hooks, Wanted
from gateway.languages.variables import TOOLCHAIN_VARIABLES

REPOSITORY = Path(__file__).parent.parent
_FOLDER = "agent-plugin"
_ABOUT = {
    "name": NAME,
    "version": gateway.__version__,
    "description": "Tells the agent what its edits broke, and gives it a compiler's view. Needs `gateway` on the PATH.",
}
_SERVER = {"command": NAME, "args": ["mcp"]}


def _hooks(hooks: Hooks) -> dict[str, Any]:
    hooks.add(settings := {}, Wanted([NAME]))
    return settings


def files() -> dict[Path, str]:
    entry = {"name": NAME, "source": f"./{_FOLDER}", "description": _ABOUT["description"]}
    # Codex strips an MCP server's environment, but not a hook's. Without our own variables, each would start a daemon.
    variables = ["GATEWAY_HOME", "GATEWAY_DATA", *TOOLCHAIN_VARIABLES]
    for_codex = _SERVER | {"omit_tools_from": ["deferred"], "env_vars": variables}
    contents = {
        ".claude-plugin/marketplace.json": {"name": NAME, "owner": {"name": NAME}, "plugins": [entry]},
        f"{_FOLDER}/.claude-plugin/plugin.json": _ABOUT | {"mcpServers": {NAME: _SERVER}} | _hooks(CLAUDE_HOOKS),
        f"{_FOLDER}/.codex-plugin/plugin.json": _ABOUT
        | {"mcpServers": "./codex/mcp.json", "hooks": "./codex/hooks.json"},
        f"{_FOLDER}/codex/mcp.json": {"mcpServers": {NAME: for_codex}},
        f"{_FOLDER}/codex/hooks.json": _hooks(CODEX_HOOKS),
        "gemini-extension.json": _ABOUT | {"mcpServers": {NAME: _SERVER | {"cwd": "${workspacePath}"}}},
        "hooks/hooks.json": _hooks(GEMINI_HOOKS),
    }
    return {REPOSITORY / name: json.dumps(value, indent=2) + "\n" for name, value in contents.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
