"""haskell: GHC's checks, types and hole fits, for agents."""

from collections.abc import Callable

from gateway.api import Host, Manifest, Prompt, Resource, Tool, hookimpl
from gateway_haskell import basics, guide
from gateway_haskell.projects import Config
from gateway_haskell.sessions import Sessions
from gateway_haskell.tools import Compiler


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=guide.INSTRUCTIONS)


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    compiler = Compiler(Sessions(host), config)
    functions: list[Callable[..., object]] = [
        compiler.haskell_check,
        compiler.haskell_type_of,
        compiler.haskell_hole_fits,
        *basics.TOOLS,
    ]
    return [Tool(function, writes=False) for function in functions]


@hookimpl
def gateway_resources() -> list[Resource]:
    return [
        Resource("config://server.json", basics.configuration, "Server Configuration", mime_type="application/json")
    ]


@hookimpl
def gateway_prompts() -> list[Prompt]:
    return [Prompt(guide.typed_hole_use, "haskell.typed-hole-use")]
