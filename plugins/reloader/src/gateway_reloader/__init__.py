"""reloader: edit a tool or a server, and the next call runs the new code."""

from contextlib import AbstractAsyncContextManager

from gateway.api import Host, Manifest, hookimpl
from gateway_reloader.config import Config
from gateway_reloader.dispatch import Dispatcher

_INSTRUCTIONS = (
    "You can write tools for yourself: save a .py file with annotated functions in the tools folder, which "
    "list_reloaded_tools names, and call them at once. If one is not among your tools, use call_reloaded_tool."
)


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=_INSTRUCTIONS)


@hookimpl
def gateway_lifespan(host: Host, config: Config) -> AbstractAsyncContextManager[None]:
    return Dispatcher(host, config).running()
