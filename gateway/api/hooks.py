"""The hooks: plain functions that return what a plugin contributes, and take only the arguments they want."""

from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Final

import msgspec
import pluggy

from gateway.api.host import Host
from gateway.api.routes import Route, WebSocketRoute
from gateway.lsp.description import LanguageServer
from gateway.lsp.traffic import Interceptor, LspFrame
from gateway.mcp.offers import Prompt, Resource, Tool
from gateway.syntax.language import Language

API_VERSION: Final = 1

hookimpl: Final = pluggy.HookimplMarker("gateway")
hookspec: Final = pluggy.HookspecMarker("gateway")


class Manifest(msgspec.Struct, frozen=True):
    api_version: int = API_VERSION
    config: type[msgspec.Struct] | None = None
    """The type of the plugin's section `[plugin.NAME]`, which the other hooks then get as `config`."""
    instructions: str = ""
    """Tells agents when to use the plugin's tools."""


class Hooks:
    @hookspec
    def gateway_manifest(self) -> Manifest | None:
        """The API version that the plugin was written for, and the type of its configuration."""

    @hookspec
    def gateway_tools(self, host: Host, config: Any) -> Iterable[Tool | Callable[..., Any]] | None:
        """Tools. Their schemas come from their annotations."""

    @hookspec
    def gateway_resources(self, host: Host, config: Any) -> Iterable[Resource] | None:
        """Resources, and templates of them."""

    @hookspec
    def gateway_prompts(self, host: Host, config: Any) -> Iterable[Prompt | Callable[..., Any]] | None:
        """Prompts."""

    @hookspec
    def gateway_languages(self, host: Host, config: Any) -> Iterable[Language] | None:
        """Languages for the catalogue. One with a name that is there already takes its place."""

    @hookspec
    def gateway_language_servers(self, host: Host, config: Any) -> Iterable[LanguageServer] | None:
        """Servers for the catalogue. One with a name that is there already takes its place."""

    @hookspec
    def gateway_lsp_interceptors(
        self, host: Host, config: Any
    ) -> Iterable[Interceptor | Callable[[LspFrame], object]] | None:
        """Interceptors, `async (message, call_next)`; and observers, plain functions of a frame, run in a thread."""

    @hookspec
    def gateway_routes(self, host: Host, config: Any) -> Iterable[Route | WebSocketRoute] | None:
        """Routes on the port, behind its token and origin checks."""

    @hookspec
    def gateway_lifespan(self, host: Host, config: Any) -> AbstractAsyncContextManager[object] | None:
        """Background work, entered as the gateway starts and left as it ends."""
