"""`gateway doctor`. Each server is really started: a program may be there and only fail, as rustup's shims do."""

import collections
import sys
from pathlib import Path
from typing import Literal

import msgspec
import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone, indented
from gateway.cli.forwarding.dialling import warn
from gateway.cli.status import ask_all, counted
from gateway.daemon.core import Gateway
from gateway.lsp.calls import workspace
from gateway.lsp.calls.selection import NoServer
from gateway.lsp.description import LanguageServer
from gateway.lsp.process.launch import find_program, missing
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime.clients import Client
from gateway.runtime.tasks import gather


class _Finding(msgspec.Struct):
    name: str
    files: int
    languages: list[str]
    needed: bool
    state: Literal["works", "missing", "fails"] = "works"
    program: str | None = None
    advice: str = ""


class _Report(msgspec.Struct):
    root: str
    servers: list[_Finding]
    failed_plugins: dict[str, str]


def doctor(
    as_json: opt.AsJson = False,
    plugins: opt.Plugins = None,
    config: opt.Config = None,
    root: opt.Root = None,
    server: opt.Servers = None,
    log_level: opt.Level = None,
) -> None:
    """Say which language servers this project needs, which of them work, and how to install the rest.

    Exit status 1 if one that it needs does not work, or a plugin has failed.
    """
    report = alone(opt.gathered(plugins, config, root, server, False, log_level or "critical"), _examine)
    print(indented(report) if as_json else _text(report))
    daemons, failures = ask_all("status")
    for daemon in daemons:
        warn(daemon)
    for failure in failures:
        print(f"gateway: {failure}", file=sys.stderr)
    raise typer.Exit(int(bool(report.failed_plugins or any(f.needed and f.state != "works" for f in report.servers))))


async def _examine(gateway: Gateway) -> _Report:
    await gateway.plugins_started()
    pool, client = gateway.pool, gateway.client()
    with workspace.lease(pool, client, lambda words: None) as leased:
        if not leased.has_root:
            raise UsageError("/ and the home folder are no project: run this in a project's folder, or pass --root")
        root, files = leased.root, await leased.files(leased.root)
    choices = pool.choices(root)
    languages: dict[str, list[str]] = collections.defaultdict(list, {name: [] for name in client.use})
    for file_name in map(choices.languages.name_of, files):
        try:
            servers = pool.select(client, root, file_name).active
        except NoServer:
            servers = []
        if all(server.companion for server in servers) and not (servers and (client.use or choices.use)):
            servers = [*[s for s in choices.servers.values() if s.takes(file_name) and not s.companion][:1], *servers]
        for server in servers:
            languages[server.name].append(server.language_of(file_name) or "other")

    def is_incidental(name: str) -> bool:
        language = choices.languages.get(name)
        return language is not None and (language.incidental or language.kind == "data")

    async def tried(name: str) -> _Finding:
        kinds = languages[name]
        needed = name in (*client.use, *choices.use, *choices.own) or not all(map(is_incidental, kinds))
        finding = _Finding(name, len(kinds), sorted(set(kinds)), needed)
        await _try(gateway, client, root, choices.named(name), finding)
        return finding

    findings = await gather(tried, languages, width=min(3, gateway.config.max_servers))
    failed = {plugin.name: plugin.failure for plugin in gateway.plugins if plugin.selected and plugin.failure}
    return _Report(str(root), sorted(findings, key=lambda each: (not each.needed, -each.files)), failed)


async def _try(gateway: Gateway, client: Client, root: Path, server: LanguageServer, finding: _Finding) -> None:
    finding.program = find_program(server, root, client.env)
    if finding.program is None:
        finding.state, finding.advice = "missing", missing(server)
        return
    try:
        with workspace.lease(gateway.pool, client, lambda words: None) as leased:
            await leased.named_server(server.name)
    except GatewayError as error:
        advice = f"\ninstall it with `{server.install}`" if server.install else ""
        finding.state, finding.advice = "fails", f"{error}{advice}"


def _text(report: _Report) -> str:
    lines = [f"project: {report.root}"]
    for each in report.servers:
        about = counted(each.files, "file") + (f" of {', '.join(each.languages)}" if each.languages else "")
        lines.append(f"{each.name}: {each.state} ({about}{'' if each.needed else '; optional'})")
        lines += [f"  {line}" for line in (each.program, *each.advice.splitlines()) if line]
    if not report.servers:
        lines.append("no file here is of a known language: add a server under [servers] in the configuration")
    lines += [f"plugin {name}: fails\n  {reason}" for name, reason in report.failed_plugins.items()]
    return "\n".join(lines)
