"""`gateway setup CLIENT`. The settings go to stdout, and all else to stderr."""

import sys
from pathlib import Path
from typing import Annotated, Final

import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone
from gateway.cli.forwarding import hook
from gateway.cli.setup import changes, installation
from gateway.cli.setup.agents import AGENTS, Agent
from gateway.cli.setup.editors import EDITORS, Served
from gateway.cli.setup.parts import Wanted
from gateway.daemon.core import Gateway
from gateway.lsp.description import LanguageServer
from gateway.mcp.offers import Tool
from gateway.protocol.errors import GatewayError, UsageError
from gateway.syntax.language import Language

_CLIENTS: Final = ", ".join([*AGENTS, *EDITORS])
_ALSO_CALLED: Final = {"claude": "claude-code", "gemini-cli": "gemini", "vs-code": "vscode", "nvim": "neovim"}


def setup(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help=_CLIENTS)],
    write: Annotated[bool, typer.Option("--write", help="Merge them into the agent's files.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what --write put in.")] = False,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Give the agent only the tools.")] = False,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    read_only: opt.ReadOnly = False,
) -> None:
    """Print the settings with which an agent or editor uses the shared daemon. The other options go into them."""
    name = "-".join(client.lower().replace("_", " ").split())
    name = _ALSO_CALLED.get(name, name)
    if name not in AGENTS and name not in EDITORS:
        raise UsageError(f"unknown client {client}; there are: {_CLIENTS}")
    if name in EDITORS and (write or remove or no_hooks or read_only):
        raise UsageError("--write, --remove, --no-hooks and --read-only are for agents: paste an editor's settings in")
    if remove and no_hooks:
        raise UsageError("--remove takes out all: to keep the tools, then run --write --no-hooks")
    given = opt.gathered(plugins, config, root, server)
    folder, served, tools = alone(given, _survey)  # This also checks the options.
    shared = [] if plugins is None else ["--plugins", plugins]
    shared += ["--config", str(given.config.absolute())] if given.config else []
    shared += ["--root", str(folder)] if root else []
    if name in EDITORS:
        _for_editor(name, served, shared)
        return
    options = [*shared, *(word for each in server or () for word in ("--server", each)), *["--read-only"] * read_only]
    reading = [name for name, tool in tools.items() if tool.listed and tool._only_reads]
    has_hooks = hook.TOOL in tools and not no_hooks
    wanted = Wanted(installation.program(), installation.environment(), options, reading, has_hooks)
    agent = AGENTS[name]
    if not (write or remove):
        _show(agent, folder, wanted)
        return
    for line in (changes.remove if remove else changes.write)(agent, folder, wanted):
        print(line)
    if not remove:
        print(f"{agent.advice} {agent.hook_advice if has_hooks else ''}".rstrip())


def _show(agent: Agent, root: Path, wanted: Wanted) -> None:
    """Print an agent's settings. Only the file with the MCP entry goes to stdout, so that it can be redirected."""
    print(f"For {agent.main_file.path(root)}; --write merges them in:", file=sys.stderr)
    print(agent.main_file.added("", wanted), end="", flush=True)
    for file in agent.others:
        if text := file.added("", wanted):
            print(f"\nAnd for {file.path(root)}:\n{text}", end="", file=sys.stderr)


def _for_editor(name: str, served: Served, options: list[str]) -> None:
    if not served:
        raise GatewayError("no language server is installed: see `gateway doctor`, or name one with --server")
    line = Wanted(installation.program(), installation.environment()).line("lsp")
    file, lines = EDITORS[name]
    print(f"For {file}, in place of your own settings for these servers:", file=sys.stderr)
    print("\n".join(lines(served, lambda server: [*line, server, *options])).rstrip())


async def _survey(gateway: Gateway) -> tuple[Path, Served, dict[str, Tool]]:
    """The project's folder; for each language, the servers that an agent would get there; and the tools."""
    await gateway.current()
    client = gateway.client()
    root, served = client.root or client.cwd, dict[Language, list[LanguageServer]]()
    choices, site = gateway.pool.choices(root), gateway.pool.site(root)
    for key, language in choices.languages.by_file.items():
        name = f"a{key}" if key[0] == "." else key
        is_wanted = not client.use or any(choices.named(each).language_of(name) for each in client.use)
        active = gateway.pool.select(client, root, site, name).active if key != "*" and is_wanted else []
        if active and language not in served:
            served[language] = [seat.server for seat in active]
    return root, served, {name: entry.offer for name, entry in gateway.registry.tools.items()}
