"""reloader: edit a tool or a server, and the next call runs the new code."""

from contextlib import AbstractAsyncContextManager

from gateway.api import Host, Manifest, Tool, hookimpl
from gateway_reloader.config import Config
from gateway_reloader.dispatch import Dispatcher
from gateway_reloader.tools import call_reloaded_tool, list_reloaded_tools, restart_server

_INSTRUCTIONS = (
    "You can write tools for yourself: save a .py file with annotated functions in the tools folder, which "
    "list_reloaded_tools names, and call them at once. If one is not among your tools, use call_reloaded_tool."
)
_starting: dict[Host, Dispatcher] = {}
"""Each host's dispatcher, kept from the hook that makes it until the hook that runs it."""


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=_INSTRUCTIONS)


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    dispatcher = _starting[host] = Dispatcher(host, config)
    fixed = [list_reloaded_tools.tool(dispatcher), call_reloaded_tool.tool(dispatcher)]
    if config.servers:
        fixed.append(restart_server.tool(dispatcher))
    dispatcher.fixed_names = {tool.function.__name__ for tool in fixed}
    return fixed


@hookimpl
def gateway_lifespan(host: Host) -> AbstractAsyncContextManager[None]:
    return _starting.pop(host).running()
