"""Each agent's files, what goes into them, and what is left for the user to do."""

import sys
from collections.abc import Sequence
from typing import Final

import msgspec

from gateway.cli.setup.files import File, PluginFile, SettingsFile
from gateway.cli.setup.parts import NAME, Default, Hooks, Listed, Part, Server
from gateway.languages.variables import TOOLCHAIN_VARIABLES

_DESKTOP: Final = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"


class Agent(msgspec.Struct, frozen=True):
    names: Sequence[str]
    """The names that the file with the MCP entry may have."""
    server: Server = Server()
    beside: Sequence[Part] = ()
    """What else goes into that file."""
    others: Sequence[File] = ()
    advice: str = ""
    hook_advice: str = ""

    @property
    def main_file(self) -> SettingsFile:
        return SettingsFile(self.names, [self.server, *self.beside])

    @property
    def files(self) -> list[File]:
        return [self.main_file, *self.others]


# No hook has a matcher: any tool may write, and after one that did not, the hook costs little.
# Claude Code's PostToolBatch also follows a failed command, and comes only once for edits that belong together.
CLAUDE_HOOKS: Final = Hooks("SessionStart", "PostToolBatch", "Stop")
CODEX_HOOKS: Final = Hooks("SessionStart", "PostToolUse", "Stop")
GEMINI_HOOKS: Final = Hooks("SessionStart", "AfterTool", "AfterAgent", units_a_second=1000)
_CURSOR_HOOKS: Final = Hooks("sessionStart", "postToolUse", "stop", grouped=False, beside={"version": 1})
_VS_CODE_HOOKS: Final = Hooks("SessionStart", "PostToolUse", "Stop", grouped=False)

_CLAUDE_APPROVALS: Final = [
    Listed(["enabledMcpjsonServers"], [NAME]),
    Listed(["permissions", "allow"], tool_prefix=f"mcp__{NAME}__"),
]

AGENTS: Final = {
    "claude-code": Agent(
        [".mcp.json"],
        others=[SettingsFile([".claude/settings.json"], [*_CLAUDE_APPROVALS, CLAUDE_HOOKS])],
        advice="Start Claude Code here, and trust the folder when it asks. Tools that write will still ask you.",
    ),
    "claude-desktop": Agent([f"{_DESKTOP}/Claude/claude_desktop_config.json"], advice="Start Claude Desktop again."),
    "codex": Agent(
        ["$CODEX_HOME/config.toml"],
        Server("mcp_servers"),
        [
            Listed(["mcp_servers", NAME, "omit_tools_from"], ["deferred"]),
            Listed(["mcp_servers", NAME, "env_vars"], TOOLCHAIN_VARIABLES),
            Default("mcp_optional_startup_grace_ms", 5000),  # After its own one second, a cold daemon is left out.
        ],
        [SettingsFile(["$CODEX_HOME/hooks.json"], [CODEX_HOOKS])],
        advice="Start Codex again. Tools that write will still ask you.",
        hook_advice="Codex skips the three hooks until you trust them in /hooks, and again after they change.",
    ),
    "cursor": Agent(
        [".cursor/mcp.json"],
        others=[SettingsFile([".cursor/hooks.json"], [_CURSOR_HOOKS])],
        advice="In Cursor, trust the folder, turn on the server `gateway`, and allow its tools when it asks.",
    ),
    "gemini": Agent(
        [".gemini/settings.json"],
        beside=[Listed(["tools", "allowed"], tool_prefix=f"mcp_{NAME}_"), GEMINI_HOOKS],
        advice="Start Gemini CLI here, and trust the folder when it asks. Tools that write will still ask you.",
    ),
    "opencode": Agent(
        ["opencode.jsonc", "opencode.json"],
        Server("mcp", {"type": "local"}, "environment", has_args=False),
        others=[PluginFile(".opencode/plugins/gateway.js")],
        advice="Start opencode again. It runs tools that write without asking, unless its `permission` says otherwise.",
    ),
    "vscode": Agent(
        [".vscode/mcp.json"],
        Server("servers", {"type": "stdio"}),
        others=[SettingsFile([".github/hooks/gateway.json"], [_VS_CODE_HOOKS])],
        advice="In VS Code, trust the folder, and the server `gateway` when it asks.",
    ),
}
