"""`gateway status` and `gateway stop`. Both are about every daemon of this user, or rather of this GATEWAY_HOME."""

import collections
import contextlib
import json
import subprocess
from collections.abc import Iterator

import typer

from gateway.cli import options as opt
from gateway.cli.forwarding.dialling import greet
from gateway.cli.forwarding.envelopes import Json
from gateway.cli.forwarding.line import Frozen
from gateway.protocol.errors import GatewayError
from gateway.runtime import sockets

_NONE = "no daemon is running"
_PATIENCE = 10


def ask_all(wants: str) -> tuple[list[Json], list[str]]:
    """The answer of each daemon, and why the others gave none."""
    answers, failures = list[Json](), []
    for name in sockets.names():
        try:
            answers += filter(None, [_ask(name, wants)])
        except GatewayError as error:
            failures.append(f"{name}: {error}")
    return answers, failures


def _ask(name: str, wants: str) -> Json | None:
    try:
        line = greet(name, {"wants": wants}, _PATIENCE)
    except Frozen as frozen:
        if wants == "stop":
            return {"pid": pid} if (pid := frozen.line.end_daemon()) else _ask(name, wants)
        frozen.line.close()
        raise GatewayError(f"{frozen}: if it stays so, the next client replaces it; `gateway stop` ends it") from None
    if line:
        line.close()
    return line.answer if line else None


def status(as_json: opt.AsJson = False) -> None:
    """Show each daemon's clients and language servers. Exit status 1 if none is running."""
    daemons, failures = ask_all("status")
    _add_memory(daemons)
    if as_json:
        print(json.dumps(daemons, indent=2))
    elif daemons or not failures:
        print("\n\n".join("\n".join(_lines(daemon)) for daemon in daemons) or _NONE)
    if failures:
        raise GatewayError("; ".join(failures))
    raise typer.Exit(0 if daemons else 1)


def stop() -> None:
    """End each daemon with its language servers, and wait until it is gone."""
    stopped, failures = ask_all("stop")
    if stopped or not failures:
        print("\n".join(f"stopped the daemon with pid {answer['pid']}" for answer in stopped) or _NONE)
    if failures:
        raise GatewayError("; ".join(failures))


def _add_memory(daemons: list[Json]) -> None:
    """Add each process's resident memory. A server's is that of its process group, since many work in a child."""
    own: dict[int, tuple[int, int]] = {}
    groups: collections.Counter[int] = collections.Counter()
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        for row in subprocess.check_output(["ps", "-axo", "pid=,pgid=,rss="]).splitlines():
            pid, group, kibibytes = map(int, row.split())
            own[pid] = group, kibibytes
            groups[group] += kibibytes
    for daemon in daemons:
        daemon["memory_mb"] = round(own[daemon["pid"]][1] / 1024) if daemon["pid"] in own else None
        for server in daemon["servers"]:
            server["memory_mb"] = round(groups[own[server["pid"]][0]] / 1024) if server["pid"] in own else None


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _process(described: Json) -> list[str]:
    memory = described["memory_mb"]
    return [*([f"pid {described['pid']}"] if described["pid"] else []), *([] if memory is None else [f"{memory} MB"])]


def _lines(daemon: Json) -> Iterator[str]:
    ending = ["ends when long idle"] if daemon["on_demand"] else []
    yield ", ".join([f"gateway {daemon.get('build', daemon['version'])}", *_process(daemon), *ending])
    yield f"listening on {', '.join(daemon['addresses'])}"
    yield f"plugins: {', '.join(daemon['plugins']) or 'none'}"
    if daemon["config"]:
        yield f"configuration: {daemon['config']}"
    if daemon.get("mistake"):
        yield daemon["mistake"]
    if daemon["outdated"]:
        yield f"out of date: {daemon['outdated']}"
    yield counted(len(daemon["clients"]), "client")
    for client in daemon["clients"]:
        name = "".join(filter(str.isprintable, client["name"]))  # It comes from the wire, and goes to a terminal.
        yield f"  {name}: {client['protocol']} over {client['via']}, in {', '.join(client['roots']) or 'no project'}"
    yield counted(len(daemon["servers"]), "server")
    for server in daemon["servers"]:
        facts = [counted(server["editors"], "editor"), counted(server["documents"], "open document")]
        yield f"  {server['name']} in {server['root']}: {', '.join([server['state'], *_process(server), *facts])}"
        yield from (f"    {line}" for line in server["detail"].splitlines())
