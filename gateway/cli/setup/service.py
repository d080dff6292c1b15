"""`gateway service install`: systemd user units. conf/ holds what these templates give for the usual paths."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Final

import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone
from gateway.cli.serve import DEFAULT_PORT
from gateway.cli.setup import installation
from gateway.daemon.core import Gateway
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime import home

_HEADING: Final = "# `gateway service install` writes this anew. Keep changes of your own in `systemctl --user edit`."
_SERVICE: Final = """\
{heading}
[Unit]
Description=gateway: language servers for agents and editors
Requires=gateway.socket
After=gateway.socket

[Service]
Type=exec
ExecStart={command}
Environment={environment}
Restart=on-failure
RestartSec=1
# Wrong configuration: to try again would not help.
RestartPreventExitStatus=2
# SIGTERM goes to the daemon alone, which shuts its servers down in order.
KillMode=mixed

[Install]
WantedBy=default.target
Also=gateway.socket
"""
_SOCKET: Final = """\
{heading}
[Unit]
Description=gateway: the user's socket, where clients wait during a restart

[Socket]
ListenStream={path}
SocketMode=0600
DirectoryMode=0700

[Install]
WantedBy=sockets.target
"""

app = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True)


@app.callback()
def _service() -> None:
    """Run the daemon under systemd."""


def units(command: str, environment: str, socket: str) -> dict[str, str]:
    """The arguments are in systemd's own spelling."""
    return {
        "gateway.service": _SERVICE.format(heading=_HEADING, command=command, environment=environment),
        "gateway.socket": _SOCKET.format(heading=_HEADING, path=socket),
    }


def _literal(text: str) -> str:
    if not text.isprintable():
        raise UsageError(f"a systemd unit cannot hold {text!r}")
    return text.replace("%", "%%")


def _word(text: str) -> str:
    escaped = _literal(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if set(text) & set(" \"'\\;") or not text else escaped


def _units_for(command: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
    assignments = (f"{name}={value}" for name, value in env.items())
    return units(" ".join(map(_word, words)), " ".join(map(_word, assignments)), _literal(f"{home.path()}/socket"))


@app.command()
def install(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=0xFFFF, help="The daemon's port.")] = DEFAULT_PORT,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
) -> None:
    """Write the user units, for this installation and this shell's PATH."""

    async def check(gateway: Gateway) -> bool:
        return True

    if sys.platform != "linux":
        raise UsageError("only Linux has systemd: here `gateway mcp` and `gateway lsp` start the daemon")
    alone(given := opt.gathered(plugins, config), check)
    command = [*installation.program(), "serve", "--socket", "--port", str(port)]
    command += [] if plugins is None else ["--plugins", plugins]
    command += ["--config", str(given.config.absolute())] if given.config else []
    env = {"PATH": os.environ.get("PATH", os.defpath), **installation.environment()}
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "systemd/user").expanduser()
    files = {folder / name: text for name, text in _units_for(command, env).items()}
    for file in files:
        if file.is_file() and _HEADING.encode() not in file.read_bytes():
            raise GatewayError(f"{file} is not one that this command wrote: move it away first")
    for file, text in files.items():
        installation.replace_file(file, text.encode())
        print(f"wrote {file}")
    print("To start it: gateway stop; systemctl --user daemon-reload; systemctl --user enable --now gateway")
