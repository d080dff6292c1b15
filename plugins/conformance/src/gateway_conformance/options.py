"""The options that the modes share."""

import difflib
from pathlib import Path
from typing import Annotated

import typer

from gateway.api import UsageError
from gateway_conformance.reports import Format
from gateway_conformance.rules import RULES
from gateway_conformance.spec.model import Model, from_meta_model, shipped

FormatOption = Annotated[Format, typer.Option("--format", help="The form of the findings.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="RULE", help="Leave this rule out. Repeatable.")]
Strict = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]
MetaModel = Annotated[Path | None, typer.Option(metavar="FILE", help="Another version's metaModel.json.")]
Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the trace here.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the findings here, at the end.")]
ReportFormat = Annotated[
    Format | None,
    typer.Option("--format", help="The report's form. Default: text for .txt, junit for .xml, else json."),
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="How long a response may take.")]
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="What starts the server.")]


def ignored(ids: list[str] | None) -> frozenset[str]:
    """The rules that options name, each of which may be a list with commas."""
    names = frozenset(name for listed in ids or () for name in listed.lower().replace(",", " ").split())
    for name in sorted(names - RULES.keys()):
        hint = "".join(f"did you mean {close}? " for close in difflib.get_close_matches(name, RULES, 1))
        raise UsageError(f"there is no rule {name}: {hint}`gateway conformance rules` lists them")
    return names


def model_from(path: Path | None) -> Model:
    try:
        return from_meta_model(path.read_bytes(), str(path)) if path else shipped()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
