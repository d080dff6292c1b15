"""nudo: Nudo's type inference for JavaScript, for agents."""

from collections.abc import Callable
from typing import Final

from gateway.api import LanguageServer, Manifest, Tool, hookimpl
from gateway_nudo import retired_tools, server, tools

_INSTRUCTIONS: Final = """\
The nudo_ tools infer types in plain JavaScript by running it on cases: `@nudo:case` comments, or the calls in the \
file. nudo_trace shows what a function returns for each; nudo_what_if follows an assumed type to a variable."""


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, instructions=_INSTRUCTIONS)


@hookimpl
def gateway_language_servers() -> list[LanguageServer]:
    return [server.DESCRIPTION]


@hookimpl
def gateway_lsp_interceptors() -> list[Callable[..., object]]:
    return [server.mend_code_lens]


@hookimpl
def gateway_tools() -> list[Tool]:
    reading: list[Callable[..., object]] = [
        tools.nudo_check,
        tools.nudo_infer,
        tools.nudo_hover,
        tools.nudo_what_if,
        tools.nudo_trace,
        tools.nudo_suggest_case,
        tools.nudo_get_active_cases,
    ]
    return [*(Tool(function, writes=False) for function in reading), Tool(tools.nudo_select_case), *retired_tools.TOOLS]
