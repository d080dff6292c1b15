"""`gateway reload`: mcp-reloader's command line."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, Any, Final

import typer
from typer.core import TyperCommand

from gateway.api import Launcher, LogLevel, Options, UsageError, private_stdio
from gateway_reloader.config import Config, ServerConfig
from gateway_reloader.includes import has_wildcard
from gateway_reloader.wrapping.wrapper import wrap

_COMMAND: Final = "gateway_reloader.command"
_COMMA_OUTSIDE_BRACES: Final = re.compile(r",(?![^{]*})")

app = typer.Typer(add_completion=False, rich_markup_mode=None)


class _WithCommand(TyperCommand):
    """Keeps the server's command, after `--` or `cmd:`, apart from globs that the shell has expanded."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = next((index for index, word in enumerate(args) if word == "--" or word.startswith("cmd:")), len(args))
        if args[end:]:
            program = args[end].removeprefix("--").removeprefix("cmd:")
            ctx.meta[_COMMAND] = [program, *args[end + 1 :]] if program else args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", "[-- COMMAND...]"]


@app.command(cls=_WithCommand)
def reload(
    context: typer.Context,
    more: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    include: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Restart when these files change.")] = None,
    tools: Annotated[Path | None, typer.Option(metavar="DIR", help="The tool files. Default: tools.")] = None,
    deadline: Annotated[float | None, typer.Option(metavar="SECONDS", help="For a tool's call. Default: 50.")] = None,
    start_deadline: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For a file to load or a server to start. Default: 30.")
    ] = None,
    drain: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For a server's calls to end before a restart. Default: 5.")
    ] = None,
    plugins: Annotated[str | None, typer.Option(metavar="A,B", help="Turn these plugins on as well.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The configuration file.")] = None,
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="The project's root.")] = None,
    log_level: Annotated[LogLevel | None, typer.Option(metavar="LEVEL", help="From debug to emergency.")] = None,
) -> None:
    """Serve the tool files over MCP on stdio, or wrap the MCP or language server COMMAND. Each save takes effect."""
    launcher: Launcher = context.obj
    command: list[str] | None = context.meta.get(_COMMAND)
    patterns = _patterns(include or [], more or [], has_command=command is not None)
    given = {"deadline": deadline, "start_deadline": start_deadline, "drain": drain}
    seconds = {key: value for key, value in given.items() if value is not None}
    if any(not value > 0 for key, value in seconds.items() if (key, value) != ("drain", 0)):
        raise UsageError("a time limit is a number of seconds above 0")
    if command is None:
        if tools and tools.exists() and not tools.is_dir():
            raise UsageError(f"--tools takes a folder, and {tools} is a file")
        section: dict[str, object] = {**seconds, **({"include": patterns} if patterns else {})}
        section |= {"tools": str(tools.expanduser().absolute())} if tools else {}
        names = ["reloader", *filter(None, map(str.strip, (plugins or "").split(",")))]
        launcher.serve(
            Options(plugins=names, config=config, root=root, log_level=log_level, plugin_config={"reloader": section})
        )
        return
    for option, value in {"--tools": tools, "--deadline": deadline, "--plugins": plugins, "--config": config}.items():
        if value is not None:
            raise UsageError(f"{option} is for tool files, and does not go with a command to wrap")
    if not command:
        raise UsageError("name the server's command after --")
    if "/" not in command[0] and not shutil.which(command[0]):  # One with a path may be yet to be built.
        raise UsageError(f"{command[0]} was not found on PATH")
    limits, settings = Config(**seconds), ServerConfig(command=command, include=patterns)  # type: ignore[arg-type]
    with private_stdio() as stdio:
        launcher.run(
            Options(plugins=[], root=root, log_level=log_level), lambda host: wrap(host, limits, settings, *stdio)
        )


def _patterns(include: list[str], more: list[str], *, has_command: bool) -> list[str]:
    for word in more:
        if not include or not (has_command or has_wildcard(word) or os.path.exists(word)):
            raise UsageError(f"unexpected {word}: put files to watch after --include, and a server's command after --")
    from_environment = _COMMA_OUTSIDE_BRACES.split(os.environ.get("MCP_HOT_RELOAD_INCLUDE", ""))
    return [*include, *more, *filter(None, map(str.strip, from_environment))]
