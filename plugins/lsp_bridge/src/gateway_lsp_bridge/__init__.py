"""lsp_bridge: a compiler's view of their code, for agents."""

from collections.abc import Awaitable, Callable
from typing import Literal

import msgspec

from gateway.api import Host, Manifest, Prompt, Resource, Tool, hookimpl
from gateway_lsp_bridge import actions, guide, navigation, session
from gateway_lsp_bridge.checks import Checks
from gateway_lsp_bridge.editing.apply import in_turn
from gateway_lsp_bridge.lsp_mcp import formats, resources
from gateway_lsp_bridge.tools import edit_symbol, find_symbol, rename_file, rename_symbol


class Config(msgspec.Struct):
    format: Literal["text", "lsp-mcp"] = "text"


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=guide.INSTRUCTIONS)


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    checks, documents = Checks(), session.Documents(host)
    reading: list[Callable[..., object]] = [
        find_symbol.find_symbol,
        find_symbol.get_outline,
        navigation.find_definition,
        navigation.find_references,
        navigation.get_hierarchy,
        navigation.get_info_on_location,
        navigation.get_completions,
        checks.get_diagnostics,
        checks.check_edit,
        actions.get_code_actions,
        session.get_status,
    ]
    editing: list[Callable[..., Awaitable[str]]] = [
        rename_symbol.rename_symbol,
        rename_file.rename_file,
        edit_symbol.edit_symbol,
        actions.apply_code_action,
        actions.format_file,
        actions.execute_command,
    ]
    housekeeping: list[Callable[..., object]] = [
        documents.open_document,
        documents.close_document,
        session.start_lsp,
        session.restart_lsp_server,
        session.set_log_level,
    ]
    tools = {
        function.__name__: Tool(function, writes=writes)
        for functions, writes in ((reading, False), (list(map(in_turn, editing)), True), (housekeeping, None))
        for function in functions
    }
    if config.format == "lsp-mcp":
        tools |= {tool.function.__name__: tool for tool in formats.tools(documents)}
    return list(tools.values())


@hookimpl
def gateway_resources(host: Host) -> list[Resource]:
    return resources.resources(host)


@hookimpl
def gateway_prompts() -> list[Prompt]:
    return [Prompt(guide.lsp_guide)]
