"""haskell: GHC's checks, types and hole fits, for agents."""

from gateway.api import Host, Manifest, Prompt, Resource, Tool, hookimpl
from gateway_haskell import guide
from gateway_haskell.compiler import Compiler
from gateway_haskell.config_resource import configuration
from gateway_haskell.projects import Config
from gateway_haskell.sessions import Sessions
from gateway_haskell.tools import calculate, current_time, echo, haskell_check, haskell_hole_fits, haskell_type_of


@hookimpl
def gateway_manifest() -> Manifest:
    return Manifest(api_version=1, config=Config, instructions=guide.INSTRUCTIONS)


@hookimpl
def gateway_tools(host: Host, config: Config) -> list[Tool]:
    compiler = Compiler(Sessions(host), config)
    return [
        haskell_check.tool(compiler),
        haskell_type_of.tool(compiler),
        haskell_hole_fits.tool(compiler),
        Tool(echo.echo, writes=False),
        Tool(current_time.current_time, writes=False),
        Tool(calculate.calculate, writes=False),
    ]


@hookimpl
def gateway_resources() -> list[Resource]:
    return [Resource("config://server.json", configuration, "Server Configuration", mime_type="application/json")]


@hookimpl
def gateway_prompts() -> list[Prompt]:
    return [Prompt(guide.typed_hole_use, "haskell.typed-hole-use")]
