"""`gateway conformance`: the command line of each mode."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
import typer

from gateway.api import UsageError
from gateway_conformance import reports, traces
from gateway_conformance.findings import Finding
from gateway_conformance.options import FormatOption, Ignore, MetaModel, Strict, ignored, model_from
from gateway_conformance.rules import RULES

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
