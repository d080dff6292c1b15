"""`gateway conformance`: the command line of each mode."""

import contextlib
import itertools
import json
import shlex
import shutil
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Final

import msgspec
import trio
import typer
from typer.core import TyperCommand

from gateway.api import Host, Options, UsageError
from gateway_conformance import reports
from gateway_conformance.engine.findings import Finding
from gateway_conformance.live import server_runs
from gateway_conformance.live.outlive_editor import Editor, survive
from gateway_conformance.live.output import Output
from gateway_conformance.live.proxy import relay
from gateway_conformance.live.samples import SAMPLES, subject_of
from gateway_conformance.live.server import serve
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
from gateway_conformance.traces import traces
from gateway_conformance.traces.recorder import Recorder
from gateway_conformance.web import serving
from gateway_conformance.web.console import Console
from gateway_conformance.web.feed import Feed
from gateway_conformance.web.page_process import survive_with_page
from gateway_conformance.web.routes import Page

_COMMAND_LAST: Final = {"allow_interspersed_args": False}

WebUiPort = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=0xFFFF, help="Serve the traffic page on this port; 0 is any free one."),
]

app = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True)


@app.callback()
def conformance() -> None:
    """Check editors and language servers against LSP 3.18."""


@app.command()
def check(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="TRACE...", help="Recordings; - is standard input.")],
    format: FormatOption = "text",
    ignore: Ignore = None,
    strict: Strict = False,
    meta_model: MetaModel = None,
    opens: Annotated[bool, typer.Option("--open", help="Then show the traffic in the browser, until Ctrl-C.")] = False,
    web_ui_port: WebUiPort = None,
) -> None:
    """Check recorded traffic."""
    left_out, model, names = ignored(ignore), model_from(meta_model), list(dict.fromkeys(map(str, files)))
    findings: list[Finding] = []
    feed, notices = Feed(left_out, is_live=False) if opens or web_ui_port is not None else None, []
    short = serving.short_names(names)
    for name in names:
        file = name if len(names) > 1 else ""
        with _opened(name) as lines:
            trace = traces.Trace(lines, name)
            found = (
                [*serving.shown(traces.judged(trace, model), feed, file and short[name])]
                if feed
                else traces.check(trace, model)
            )
        if trace.incomplete:
            notices.append(f"{trace.incomplete}.")
            _note(f"incomplete: {trace.incomplete}", format)
        findings += [msgspec.structs.replace(finding, file=file) for finding in found if finding.rule not in left_out]
    sys.stdout.write(reports.rendered(findings, format, names, strict))
    if feed:
        sys.stdout.flush()
        title = ", ".join(short.values()) if len(short) <= 2 else f"{len(short)} recordings"
        page = Page(title, feed, notice=" ".join(notices))
        serving.serve(ctx.obj, Options(port=web_ui_port or 0), page, lambda host: serving.present(host, opens))
    raise typer.Exit(1 if reports.fails(findings, strict) else 3 if notices else 0)


def _note(text: str, format: reports.Format) -> None:
    """Print a note before the findings; or on stderr, if a program reads those."""
    print(reports.printable(text), file=sys.stdout if format == "text" else sys.stderr)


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
    ctx: typer.Context,
    command: Command,
    record: Record = None,
    report: Report = None,
    format: ReportFormat = None,
    ignore: Ignore = None,
    meta_model: MetaModel = None,
    web_ui_port: WebUiPort = None,
) -> None:
    """Stand between an editor and its server, and check what they say."""
    _require(command)
    output = _announcing(meta_model, ignore, record, report, format)

    def work(editor: Editor, recorder: Recorder) -> Awaitable[int]:
        return relay(editor, command, recorder, lambda: output.finish(format))

    raise typer.Exit(_for_editor(ctx, work, output, ignore, web_ui_port, _title(command)))


@app.command()
def server(
    ctx: typer.Context,
    record: Record = None,
    report: Report = None,
    format: ReportFormat = None,
    ignore: Ignore = None,
    meta_model: MetaModel = None,
    timeout: Timeout = 30,
    web_ui_port: WebUiPort = None,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,  # VS Code's client adds it.
) -> None:
    """Be an editor's language server, and try out the editor."""
    output = _announcing(meta_model, ignore, record, report, format)

    def work(editor: Editor, recorder: Recorder) -> Awaitable[int]:
        return serve(editor, recorder, timeout, lambda: output.finish(format))

    raise typer.Exit(_for_editor(ctx, work, output, ignore, web_ui_port, "conformance server"))


def _for_editor(
    ctx: typer.Context,
    work: Callable[[Editor, Recorder], Awaitable[int]],
    output: Output,
    ignore: list[str] | None,
    port: int | None,
    title: str,
) -> int:
    recorder = output.recorder()
    if port is None:
        return survive(lambda editor: work(editor, recorder))
    feed = Feed(ignored(ignore))
    recorder.listeners.append(feed.add)
    return survive_with_page(ctx.obj, port, title, feed, lambda editor: work(editor, recorder))


@app.command(context_settings=_COMMAND_LAST)
def client(
    ctx: typer.Context,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="What starts it.")] = None,
    server: Annotated[list[str] | None, typer.Option(metavar="NAME", help="From the catalogue. Repeatable.")] = None,
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="The project. Default: this folder.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Configuration, with more servers.")] = None,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in the browser.")] = True,
    web_ui_port: WebUiPort = None,
    record: Record = None,
    report: Report = None,
    format: ReportFormat = None,
    ignore: Ignore = None,
    meta_model: MetaModel = None,
) -> None:
    """Talk to a server by hand, in the browser."""
    if command and server:
        raise UsageError("give either --server or a command, not both")
    if command:
        _require(command)
    output, feed = _announcing(meta_model, ignore, record, report, format), Feed(ignored(ignore))
    console = Console(command or (), server or (), model_from(meta_model), output, feed)

    async def main(host: Host) -> None:
        console.attach(host)
        await serving.present(host, opens)

    page = Page(_title(command) if command else "client", feed, console)
    serving.serve(ctx.obj, Options(root=root, config=config, port=web_ui_port or 0), page, main)
    output.finish(format)


def _announcing(
    meta_model: Path | None, ignore: list[str] | None, record: Path | None, report: Path | None, format: str | None
) -> Output:
    if format and not report:
        raise UsageError("--format is the form of the report: add --report FILE")
    output = Output(model_from(meta_model), ignored(ignore), record, report)
    output.announces = True
    return output


def _title(command: list[str]) -> str:
    """A command as the page's title. The program's folder is left out, since it would push the name out of sight."""
    return shlex.join([Path(command[0]).name, *command[1:]])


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
    timeout: Timeout = 30,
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
        outcome = trio.run(server_runs.run, subject, output)
    findings = [finding for finding in output.findings if finding.side == "server"]
    for note in (*(f"incomplete: {reason}" for reason in output.lapses.values()), *outcome.notes(subject)):
        _note(note, format)
    sys.stdout.write(reports.rendered(findings, format, [output.name], strict))
    raise typer.Exit(1 if reports.fails(findings, strict) else 3 if outcome.stopped or output.lapses else 0)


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
