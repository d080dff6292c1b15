"""The command line of `gateway install`: choose the servers, say what they take, install them, and start each."""

import functools
import os
import shlex
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone
from gateway.cli.doctor.command import assignments
from gateway.cli.install import store
from gateway.cli.install.plan import Bundle, Planner
from gateway.daemon.core import Gateway
from gateway.lsp.description import LanguageServer
from gateway.lsp.process import installed
from gateway.lsp.process.launch import Seat, advice
from gateway.protocol.errors import GatewayError, UsageError

_Wanted = list[tuple[LanguageServer, Bundle]]


def install(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", show_default=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what it would run.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the named servers out again.")] = False,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
) -> None:
    """Install the language servers that this project lacks, or the named ones, in your data folder.

    Exit status 1 if one could not be installed, or does not start.
    """
    if remove:
        _remove(names or [], dry_run)
        return
    options = opt.gathered(plugins, config, root, None, False, "critical")
    servers, optional = alone(options, functools.partial(_chosen, names or []))
    planner = Planner(os.environ)
    wanted = [(server, planner.bundle_of(server)) for server in servers if server.packages]
    failures = {each.name: f"has no packages to install: {advice(each)}" for each in servers if not each.packages}
    lines = _announcement(wanted, dry_run) if servers else ["this project lacks no server that it needs"]
    lines += [f"{server.name} is optional: {advice(server)}" for server in optional]
    print("".join(f"{line}\n" for line in lines), end="", flush=True)
    to_install = [] if dry_run else wanted
    failures |= {server.name: "was not installed: interrupted" for server, _ in to_install}
    try:
        if to_install:
            with store.swept():
                alone(options, functools.partial(_install_all, to_install, failures))
    except KeyboardInterrupt:
        _summarise(to_install, failures)
        raise
    _summarise(to_install, failures)
    raise typer.Exit(int(bool(failures)))


def _summarise(attempted: _Wanted, failures: Mapping[str, str]) -> None:
    for server, _ in attempted:
        if server.name not in failures:
            print(f"{server.name}: installed, and it starts", flush=True)
    for name, reason in failures.items():
        print(f"gateway: {name} {reason}", file=sys.stderr)


async def _chosen(names: list[str], gateway: Gateway) -> tuple[list[LanguageServer], list[LanguageServer]]:
    """Two lists of servers: those to install, and those that the project lacks but can do without."""
    if names:
        client = gateway.client()
        return list(map(gateway.pool.choices(client.root or client.cwd).named, dict.fromkeys(names))), []
    lacking = [each for each in (await assignments(gateway))[1] if each.assignment.lack]
    # A server that the project has settings for is installed too, unless it belongs among the project's dependencies.
    taken = (it for it in lacking if it.is_needed or (it.assignment.is_asked_for and it.seat.server.packages))
    servers = {each.seat.server.name: each.seat.server for each in taken}
    others = {each.seat.server.name: each.seat.server for each in lacking if each.seat.server.name not in servers}
    return list(servers.values()), list(others.values())


def _announcement(wanted: _Wanted, with_commands: bool) -> list[str]:
    """The lines that say what will be fetched, with its size and licence."""
    bundles = [*dict.fromkeys(each for _, own in wanted for each in own.with_needs() if not each.mark.exists())]
    lines = [f"to fetch into {installed.data()}:"] if bundles else []
    for bundle in bundles:
        packages = bundle.packages
        name = ", ".join(server.name for server, own in wanted if own is bundle) or f"{bundle.name}, which is missing"
        sources = {"npm": packages.npm, "PyPI": packages.pypi, "conda-forge": packages.conda}
        about = [f"{' '.join(each)} from {source}" for source, each in sources.items() if each]
        about += [f"about {packages.megabytes} MB on the disk"] if packages.megabytes else []
        about += [f"not open source: {packages.licence}"] if packages.licence else []
        lines.append(f"  {name}: {'; '.join(about)}")
        lines += [f"    $ {shlex.join(command)}" for command in bundle.commands if with_commands]
    return lines + [f"{server.name} has been fetched already" for server, own in wanted if own not in bundles]


async def _install_all(wanted: _Wanted, failures: dict[str, str], gateway: Gateway) -> None:
    """Install each server, and remove it from `failures` or put the reason there. One failure stops no other server."""
    for number, (server, own) in enumerate(wanted, 1):
        print(f"[{number}/{len(wanted)}] {server.name}", file=sys.stderr, flush=True)
        sharing = store.servers_in(own)
        try:
            for bundle in (each for each in own.with_needs() if not each.mark.exists()):
                await store.fill(bundle, os.environ)
            with store.linked(server, own):
                await _start_once(server, gateway)
        except (GatewayError, OSError) as error:
            failures[server.name] = f"was not installed: {error}"
            if sharing:  # Its files may have been damaged since, as when the Python that they link to is upgraded.
                failures[server.name] += f"\nto fetch it anew, first run `gateway install --remove {' '.join(sharing)}`"
        else:
            del failures[server.name]


async def _start_once(server: LanguageServer, gateway: Gateway) -> None:
    """Start and stop a server, with no deadline. Its folder is empty, so that no project's own copy runs instead."""
    with tempfile.TemporaryDirectory(prefix="gateway-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        instance = await gateway.pool.instance_for(gateway.client(), Seat(server, folder, [folder]), None)
        await instance.running()
        instance.stop()
        await instance.changed.until(lambda: instance.state == "stopped")


def _remove(names: list[str], dry_run: bool) -> None:
    present = [link.name for link in installed.present()]
    if (absent := [name for name in names if name not in present]) or not names:
        what = f"`gateway install` has not installed {absent[0]}" if absent else "name the servers to remove"
        raise UsageError(f"{what}; it has installed {', '.join(present) or 'none'}")
    if not dry_run:
        with store.swept():
            for name in names:
                (installed.links() / name).unlink(missing_ok=True)
    print(f"{'would remove' if dry_run else 'removed'} {', '.join(names)}")
