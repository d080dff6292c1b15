"""`gateway conformance`: the command line of each mode."""

import contextlib
import itertools
import json
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Final

import msgspec
import trio
import typer
from typer.core import TyperCommand

from gateway.api import UsageError
from gateway_conformance import reports, traces
from gateway_conformance.findings import Finding
from gateway_conformance.live import trial
from gateway_conformance.live.output import Output
from gateway_conformance.live.proxy import relay
from gateway_conformance.live.samples import SAMPLES, subject_of
from gateway_conformance.live.server import serve
from gateway_conformance.live.survivor import survive
from gateway_conformance.options import (
    Command,
    FormatOption,
    Ignore,
    MetaModel,
    Record,
    Report,
    ReportFormat,
    Strict,
    Timeout,
    ignored,
    model_from,
)
from gateway_conformance.rules import RULES

_COMMAND_LAST: Final = {"allow_interspersed_args": False}

app = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True)


@app.callback()
def conformance() -> None:
    """Check editors and language servers against LSP 3.18."""


@app.command()
def check(
    files: Annotated[list[Path], typer.Argument(metavar="TRACE...", help="Recordings; - is standard input.")],
    format: FormatOption = "text",
    ignore: Ignore = None,
    strict: Strict = False,
    meta_model: MetaModel = None,
) -> None:
    """Check recorded traffic."""
    left_out, model, names = ignored(ignore), model_from(meta_model), list(dict.fromkeys(map(str, files)))
    findings: list[Finding] = []
    for name in names:
        with _opened(name) as lines:
            found = traces.check(trace := traces.Trace(lines, name), model)
        if trace.incomplete:
            print(f"incomplete: {trace.incomplete}", file=sys.stdout if format == "text" else sys.stderr)
        file = name if len(names) > 1 else ""
        findings += [msgspec.structs.replace(finding, file=file) for finding in found if finding.rule not in left_out]
    sys.stdout.write(reports.rendered(findings, format, names, strict))
    raise typer.Exit(int(reports.fails(findings, strict)))


def _opened(name: str) -> contextlib.AbstractContextManager[BinaryIO]:
    try:
        return contextlib.nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb")
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None


class _EitherSpelling(TyperCommand):
    """Also takes lsp-touchstone's `proxy run-proxy --server-command-args COMMAND...`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = args[1:] if args[:1] == ["run-proxy"] else args
        for index, word in enumerate(itertools.takewhile(lambda word: word != "--", args)):
            flag, _, first = word.partition("=")
            if flag == "--server-command-args":
                return super().parse_args(ctx, [*args[:index], "--", *filter(None, [first]), *args[index + 1 :]])
        return super().parse_args(ctx, args)


@app.command("run-proxy", cls=_EitherSpelling, context_settings=_COMMAND_LAST, hidden=True)
@app.command(cls=_EitherSpelling, context_settings=_COMMAND_LAST)
def proxy(
    command: Command,
    record: Record = None,
    report: Report = None,
    format: ReportFormat = None,
    ignore: Ignore = None,
    meta_model: MetaModel = None,
) -> None:
    """Stand between an editor and its server, and check what they say."""
    _require(command)
    output = _announcing(meta_model, ignore, record, report, format)
    raise typer.Exit(survive(lambda editor: relay(editor, command, output.recorder(), lambda: output.finish(format))))


@app.command()
def server(
    record: Record = None,
    report: Report = None,
    format: ReportFormat = None,
    ignore: Ignore = None,
    meta_model: MetaModel = None,
    timeout: Timeout = 15,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,  # VS Code's client adds it.
) -> None:
    """Be an editor's language server, and try out the editor."""
    output = _announcing(meta_model, ignore, record, report, format)
    raise typer.Exit(survive(lambda editor: serve(editor, output.recorder(), timeout, lambda: output.finish(format))))


def _announcing(
    meta_model: Path | None, ignore: list[str] | None, record: Path | None, report: Path | None, format: str | None
) -> Output:
    if format and not report:
        raise UsageError("--format is the form of the report: add --report FILE")
    output = Output(model_from(meta_model), ignored(ignore), record, report)
    output.announces = True
    return output


def _require(command: list[str]) -> None:
    if not shutil.which(command[0]):
        raise UsageError(f"cannot run {command[0]}: there is no such program")


@app.command(context_settings=_COMMAND_LAST)
def test(
    command: Command,
    language: Annotated[str | None, typer.Option(metavar="ID", help=f"Of the sample: {', '.join(SAMPLES)}.")] = None,
    file: Annotated[Path | None, typer.Option(metavar="PATH", help="Ask about this file, not a sample.")] = None,
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="Its project. Default: its folder.")] = None,
    initialization_options: Annotated[str | None, typer.Option(metavar="JSON", help="For initialize.")] = None,
    timeout: Timeout = 15,
    record: Record = None,
    format: FormatOption = "text",
    ignore: Ignore = None,
    strict: Strict = False,
    meta_model: MetaModel = None,
) -> None:
    """Put a server through its lifecycle and every capability that it declares."""
    _require(command)
    with subject_of(command, language, file, root, initialization_options, timeout) as subject:
        output = Output(model_from(meta_model), ignored(ignore), record)
        outcome = trio.run(trial.run, subject, output)
    findings = [finding for finding in output.findings if finding.side == "server"]
    for note in outcome.notes(subject):
        print(reports.printable(note), file=sys.stdout if format == "text" else sys.stderr)
    sys.stdout.write(reports.rendered(findings, format, [output.name], strict))
    raise typer.Exit(1 if reports.fails(findings, strict) else 3 if outcome.stopped else 0)


@app.command()
def rules(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[RULE]...", help="Explain these.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the rules, or explain some."""
    named = ignored(ids)
    chosen = [rule for rule in RULES.values() if not named or rule.id in named]
    if as_json:
        keys = ("id", "severity", "summary", "spec", "explanation", "topic")
        print(json.dumps([{key: getattr(rule, key) for key in keys} for rule in chosen], indent=2))
        return
    width = max(len(rule.id) for rule in chosen)
    for rule in chosen:
        print(f"{rule.id:{width}}  {rule.severity:7}  {rule.summary}")
        if named:
            print(f"\n{rule.explanation}\n{rule.spec}\n")
