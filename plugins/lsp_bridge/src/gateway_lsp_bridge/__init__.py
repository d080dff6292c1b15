"""lsp_bridge: a compiler's view of their code, for agents."""

from collections.abc import Awaitable, Callable
from typing import Final, Literal

import msgspec

from gateway.api import Host, Manifest, Prompt, Resource, Tool, hookimpl
from gateway_lsp_bridge import guide
from gateway_lsp_bridge.editing.apply import in_turn
from gateway_lsp_bridge.lsp_mcp import formats, resources
from gateway_lsp_bridge.tools import check_session, close_document, get_diagnostics, open_document
from gateway_lsp_bridge.tools.apply_code_action import apply_code_action
from gateway_lsp_bridge.tools.change_signature import change_signature
from gateway_lsp_bridge.tools.check_edit import check_edit
from gateway_lsp_bridge.tools.edit_symbol import edit_symbol
from gateway_lsp_bridge.tools.execute_command import execute_command
from gateway_lsp_bridge.tools.find_definition import find_definition
from gateway_lsp_bridge.tools.find_references import find_references
from gateway_lsp_bridge.tools.find_symbol import find_symbol
from gateway_lsp_bridge.tools.find_unused import find_unused
from gateway_lsp_bridge.tools.format_file import format_file
from gateway_lsp_bridge.tools.get_code_actions import get_code_actions
from gateway_lsp_bridge.tools.get_completions import get_completions
from gateway_lsp_bridge.tools.get_hierarchy import get_hierarchy
from gateway_lsp_bridge.tools.get_impact import get_impact
from gateway_lsp_bridge.tools.get_info_on_location import get_info_on_location
from gateway_lsp_bridge.tools.get_outline import get_outline
from gateway_lsp_bridge.tools.get_status import get_status
from gateway_lsp_bridge.tools.move_symbol import move_symbol
from gateway_lsp_bridge.tools.rename_file import rename_file
from gateway_lsp_bridge.tools.rename_symbol import rename_symbol
from gateway_lsp_bridge.tools.restart_lsp_server import restart_lsp_server
from gateway_lsp_bridge.tools.set_log_level import set_log_level
from gateway_lsp_bridge.tools.start_lsp import start_lsp

_LOCAL: Final = {"openWorldHint": False}
_EDITING: Final = _LOCAL | {"destructiveHint": True}
_HOUSEKEEPING: Final = _LOCAL | {"readOnlyHint": False, "destructiveHint": False}
"""The hints for a tool that changes the gateway's state, and no file."""
_ONLY_FOR_LSP_MCP: Final = ("open_document", "close_document", "set_log_level")
"""The tools that are listed only in lsp-mcp's format. No agent needs them, so they take no room in its list."""


class Config(msgspec.Struct):
    format: Literal["text", "lsp-mcp"] = "text"


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=guide.INSTRUCTIONS)


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    reading: list[Callable[..., object]] = [
        find_symbol,
        get_outline,
        find_definition,
        find_references,
        get_hierarchy,
        get_impact,
        find_unused,
        get_info_on_location,
        get_completions,
        get_diagnostics.with_memory(),
        check_edit,
        get_code_actions,
        get_status,
    ]
    editing: list[Callable[..., Awaitable[str]]] = [
        rename_symbol,
        rename_file,
        edit_symbol,
        change_signature,
        move_symbol,
        apply_code_action,
        format_file,
        execute_command,
    ]
    housekeeping: list[Callable[..., object]] = [
        open_document.opener(host),
        close_document.closer(host),
        start_lsp,
        restart_lsp_server,
        set_log_level,
    ]
    tools = {function.__name__: Tool(function, writes=False) for function in reading}
    tools |= {each.__name__: Tool(in_turn(each), writes=True, annotations=_EDITING) for each in editing}
    tools |= {each.__name__: Tool(each, writes=False, annotations=_HOUSEKEEPING) for each in housekeeping}
    if config.format == "lsp-mcp":
        tools |= {tool.function.__name__: tool for tool in formats.tools(host)}
    else:
        tools |= {name: msgspec.structs.replace(tools[name], listed=False) for name in _ONLY_FOR_LSP_MCP}
    tools["check_session"] = check_session.tool(host)
    return [
        msgspec.structs.replace(tool, annotations=tool.annotations or _LOCAL, prominent=name in guide.MAIN_TOOLS)
        for name, tool in tools.items()
    ]


@hookimpl
def gateway_resources(host: Host) -> list[Resource]:
    return resources.resources(host)


@hookimpl
def gateway_prompts() -> list[Prompt]:
    return [Prompt(guide.lsp_guide)]
