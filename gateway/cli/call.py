"""`gateway call` and `gateway tools`."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, Final

import trio
import typer

from gateway.cli import options as opt
from gateway.cli.asking import as_client, indented
from gateway.mcp.client import Answer, McpClient
from gateway.protocol.errors import UsageError
from gateway.protocol.jsonrpc import INVALID_PARAMS, RpcError
from gateway.runtime.tasks import plain_nursery

_QUIET_SECONDS: Final = 0.4


def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    as_json: opt.AsJson = False,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    read_only: opt.ReadOnly = False,
    log_level: opt.Level = None,
) -> None:
    """Call one tool. Exit status: 0 done, 1 failed, 2 wrong usage, 3 incomplete."""
    arguments = _arguments(pairs or [])

    async def ask(client: McpClient) -> Answer:
        async with _progress_line(tool) as report:
            try:
                return await client.call(tool, arguments, report)
            except RpcError as error:
                raise UsageError(str(error)) if error.code == INVALID_PARAMS else error from None

    answer = as_client(opt.gathered(plugins, config, root, server, read_only, log_level), ask)
    print(indented(answer.result) if as_json else answer.text.removesuffix("\n"))
    if answer.is_error:
        raise typer.Exit(2 if answer.text.startswith(f"Error: Invalid arguments for {tool}:") else 1)
    raise typer.Exit(3 if answer.text.startswith("incomplete:") else 0)


def tools(
    as_json: opt.AsJson = False,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    read_only: opt.ReadOnly = False,
    log_level: opt.Level = None,
) -> None:
    """List the tools."""
    options = opt.gathered(plugins, config, root, None, read_only, log_level)
    listed = as_client(options, lambda client: client.request("tools/list"))["tools"]
    print(indented(listed) if as_json else "\n".join(map(_signature, listed)))


def _arguments(pairs: list[str]) -> dict[str, str]:
    arguments: dict[str, str] = {}
    for pair in pairs:
        try:  # Bytes that the locale could not read would go out as question marks, perhaps into a file.
            key, equals, value = pair.encode(errors="surrogateescape").decode().partition("=")
        except UnicodeError:
            raise UsageError(f"the argument {os.fsencode(pair)!r} is not UTF-8, which is all that MCP takes") from None
        if not equals or key in arguments:
            raise UsageError(f"{key} is given twice" if equals else f"write each argument as KEY=VALUE, not {pair!r}")
        arguments[key] = value
    return arguments


def _signature(tool: dict[str, Any]) -> str:
    schema = tool["inputSchema"]
    names = [name if name in schema.get("required", ()) else f"{name}?" for name in schema.get("properties", ())]
    return f"{tool['name']}({', '.join(names)})\n    {tool['description'].partition(chr(10))[0]}"


@contextlib.asynccontextmanager
async def _progress_line(words: str) -> AsyncIterator[Callable[[str], None] | None]:
    """On a terminal, keep one line of progress on stderr while a call is slow."""
    if not sys.stderr.isatty():
        yield None
        return
    began, latest = trio.current_time(), [words]

    async def draw() -> None:
        try:
            while True:
                await trio.sleep(_QUIET_SECONDS)
                line = " ".join(f"{trio.current_time() - began:.0f} s {latest[0]}".split())
                width = os.get_terminal_size(2).columns or 80
                print(f"\r\x1b[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)
        finally:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    async with plain_nursery() as nursery:
        nursery.start_soon(draw)
        yield lambda message: latest.__setitem__(0, message or words)
        nursery.cancel_scope.cancel()
