"""The command line of `gateway doctor`. It starts each server, since a program may be there and yet fail."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Literal

import msgspec
import typer

from gateway.cli import options as opt
from gateway.cli.asking import alone, indented
from gateway.cli.doctor.scenarios import Outcome, play
from gateway.cli.forwarding.dialling import warn
from gateway.cli.status import ask_all, counted
from gateway.daemon.config import path_of
from gateway.daemon.core import Gateway
from gateway.languages.samples import Sample, sample_for
from gateway.lsp.calls import workspace
from gateway.lsp.calls.selection import seat_of
from gateway.lsp.calls.survey import Assignment, assignment, survey
from gateway.lsp.process.launch import Seat, advice
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime import files
from gateway.runtime.tasks import gather


class Duty(msgspec.Struct):
    """One server's part in a project: where it runs, for which files, and whether the project needs it."""

    seat: Seat
    assignment: Assignment
    languages: list[str]
    is_needed: bool


class _Finding(msgspec.Struct):
    name: str
    files: int
    languages: list[str]
    needed: bool
    state: Literal["works", "missing", "fails"] = "works"
    program: str | None = None
    advice: str = ""
    projects: list[str] = []
    """The folders of the projects that it serves, from the root."""
    version: str = ""
    toolchain: str = ""
    scenarios: dict[str, Outcome] = {}
    """The outcome of each scenario, if --server named it."""


class _Report(msgspec.Struct):
    root: str
    configuration: str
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

    A server that --server names is also tried on a sample project, which shows the answers that you can trust.
    Exit status 1 if one that it needs does not work, a named one gives a wrong answer, or a plugin has failed.
    """
    report = alone(opt.gathered(plugins, config, root, server, False, log_level or "critical"), _examine)
    print(indented(report) if as_json else _text(report))
    daemons, failures = ask_all("status")
    for daemon in daemons:
        warn(daemon)
    for failure in failures:
        print(f"gateway: {failure}", file=sys.stderr)
    is_broken = any(each.needed and each.state != "works" for each in report.servers)
    is_wrong = any(it.verdict == "wrong" for each in report.servers for it in each.scenarios.values())
    raise typer.Exit(int(bool(report.failed_plugins or is_broken or is_wrong)))


async def assignments(gateway: Gateway) -> tuple[Path, list[Duty]]:
    """The project's root, and the servers that it has or lacks."""
    await gateway.current()
    pool, client = gateway.pool, gateway.client()
    with workspace.lease(pool, client, lambda words: None) as leased:
        if not leased.has_root:
            raise UsageError("/ and the home folder are no project: run this in a project's folder, or pass --root")
        root, call = leased.root, leased._call
        assigned = survey(call, root, await leased.files(root))
    choices = pool.choices(root)
    for name in (name for name in client.use if all(each.server != name for _, each in assigned)):
        seat = seat_of(choices.named(name), root, pool.site(root), client.env)
        assigned.append((seat, assignment(seat, call)[1]))

    def duty(seat: Seat, each: Assignment) -> Duty:
        languages = set(map(choices.languages.of, each.files))
        is_optional = each.is_asked_for or all(it.incidental or it.kind == "data" for it in languages)
        is_needed = each.server in (*client.use, *choices.use, *choices.own) or not is_optional
        return Duty(seat, each, sorted(it.name for it in languages), is_needed)

    return root, [duty(*pair) for pair in assigned]


async def _examine(gateway: Gateway) -> _Report:
    root, assigned = await assignments(gateway)
    pool, client = gateway.pool, gateway.client()

    async def tried(duty: Duty) -> _Finding:
        seat, each = duty.seat, duty.assignment
        finding = _Finding(each.server, len(each.files), duty.languages, duty.is_needed)
        finding.projects = [os.path.relpath(folder, root) for folder in each.projects]
        finding.program, finding.toolchain = each.program or None, each.toolchain
        if each.lack:
            finding.state, finding.advice = "missing", each.lack
            return finding
        try:
            with workspace.lease(pool, client, lambda words: None) as own:
                await own._leases.lease(seat)
                finding.version = assignment(seat, own._call)[1].version
        except GatewayError as error:
            remedy = f"\n{advice(seat.server)}" if seat.server.install or seat.server.packages else ""
            finding.state, finding.advice = "fails", f"{error}{remedy}"
        return finding

    findings = await gather(tried, assigned, width=min(3, gateway.config.max_servers))
    for name in client.use:
        duty, finding = next(pair for pair in zip(assigned, findings, strict=True) if pair[1].name == name)
        if finding.state != "works" or duty.seat.server.only_for:  # Such a linter does nothing without its settings.
            continue
        if sample := sample_for(duty.seat.server) or _sample_from(duty, gateway):
            print(f"trying {name} on a sample", file=sys.stderr)
            finding.scenarios = await play(gateway, name, sample)
        else:
            finding.advice = "there is no sample for its language: run this in a project with such a file"
    failed = {plugin.name: plugin.failure for plugin in gateway.plugins if plugin.selected and plugin.failure}
    findings = sorted(findings, key=lambda each: (not each.needed, -each.files))
    return _Report(str(root), str(path_of(gateway.options.config)), findings, failed)


def _sample_from(duty: Duty, gateway: Gateway) -> Sample | None:
    """A sample made of the project's shortest file, which is the likeliest to have no problems on its own."""
    texts = {}
    for path in duty.assignment.files:
        with contextlib.suppress(files.UnreadableFile):
            texts[path] = files.read_source(path).text.string.replace("\r\n", "\n")
    if not (written := [each for each in texts if texts[each].strip()]):
        return None
    path = min(written, key=lambda each: len(texts[each]))
    text, mistake = texts[path], gateway.pool.choices(duty.seat.root).languages.of(path).mistake
    return Sample(library=(path.name, text), outlined=False, fault=(text, f"{text}\n{mistake}\n"))


def _text(report: _Report) -> str:
    absent = "" if os.path.exists(report.configuration) else " (there is none)"
    lines = [f"project: {report.root}", f"configuration: {report.configuration}{absent}"]
    for each in report.servers:
        about = counted(each.files, "file") + (f" of {', '.join(each.languages)}" if each.languages else "")
        lines.append(f"{each.name}: {each.state} ({about}{'' if each.needed else '; optional'})")
        program = " ".join(filter(None, [each.program, each.version]))
        projects = f"for {', '.join(each.projects)}" if each.projects not in ([], ["."]) else ""
        lines += [f"  {line}" for line in (program, each.toolchain, projects, *each.advice.splitlines()) if line]
        for name, outcome in each.scenarios.items():
            lines += [f"  {name}: {outcome.verdict}", *(f"    {line}" for line in outcome.detail.splitlines())]
    if not report.servers:
        lines.append("no file here is of a known language: add a server under [servers] in gateway.toml")
    lines += [f"plugin {name}: fails\n  {reason}" for name, reason in report.failed_plugins.items()]
    return "\n".join(lines)
