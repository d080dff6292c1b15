"""`gateway setup CLIENT`. The settings go to stdout, and all else to stderr."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Final

import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone
from gateway.cli.setup import installation
from gateway.cli.setup.agents import AGENTS
from gateway.cli.setup.editors import EDITORS, Served
from gateway.daemon.core import Gateway
from gateway.lsp.calls.selection import NoServer
from gateway.lsp.description import LanguageServer
from gateway.protocol.errors import GatewayError, UsageError
from gateway.syntax.language import Language

_CLIENTS: Final = ", ".join([*AGENTS, *EDITORS])
_ALSO_CALLED: Final = {"claude": "claude-code", "gemini-cli": "gemini", "vs-code": "vscode", "nvim": "neovim"}


def setup(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help=_CLIENTS)],
    write: Annotated[bool, typer.Option("--write", help="Merge them into the agent's file.")] = False,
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
    if name in EDITORS and (write or read_only):
        raise UsageError("--write and --read-only are for agents: paste an editor's settings in yourself")
    given = opt.gathered(plugins, config, root, server)
    folder, served = alone(given, _survey)  # This also checks the options.
    shared = [] if plugins is None else ["--plugins", plugins]
    shared += ["--config", str(given.config.absolute())] if given.config else []
    shared += ["--root", str(folder)] if root else []
    if name in EDITORS:
        _for_editor(name, served, shared)
        return
    options = [*shared, *(word for each in server or () for word in ("--server", each)), *["--read-only"] * read_only]
    file = (agent := AGENTS[name]).file(folder)
    if write:
        print(f"wrote {file}" if agent.write(file, options) else f"{file} has these settings already")
    else:
        print(f"For {file}; --write merges them in:", file=sys.stderr)
        print(agent.merged(file, "", options), end="")


def _for_editor(name: str, served: Served, options: list[str]) -> None:
    if not served:
        raise GatewayError("no language server is installed: see `gateway doctor`, or name one with --server")
    env = [f"{key}={value}" for key, value in installation.environment().items()]
    line = [*(["env", *env] if env else []), *installation.program(), "lsp"]
    file, lines = EDITORS[name]
    print(f"For {file}, in place of your own settings for these servers:", file=sys.stderr)
    print("\n".join(lines(served, lambda server: [*line, server, *options])).rstrip())


async def _survey(gateway: Gateway) -> tuple[Path, Served]:
    """The project's folder; and for each language, the servers that an agent would get there."""
    client = gateway.client()
    root, served = client.root or client.cwd, dict[Language, list[LanguageServer]]()
    choices = gateway.pool.choices(root)
    for key, language in choices.languages.by_file.items():
        name = f"a{key}" if key[0] == "." else key
        is_wanted = not client.use or any(choices.named(each).language_of(name) for each in client.use)
        if key != "*" and language not in served and is_wanted:
            with contextlib.suppress(NoServer):
                served[language] = gateway.pool.select(client, root, name).active
    return root, served
