"""What a check found in each file, in a form that is small enough to keep for a whole project."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from gateway.api import Text, Workspace
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.fingerprints import Fingerprints
from gateway_lsp_bridge.impact.problems import Problem, Report


class Findings(msgspec.Struct, gc=False):
    fingerprints: Fingerprints
    problems: list[Problem] | None
    """The problems with their texts, in the order of the fingerprints. None if the texts were dropped."""
    skipped: str = ""
    gap: str = ""
    unheard: frozenset[str] = frozenset()
    """The companions that failed, were late, or were not asked."""
    objecting: frozenset[str] = frozenset()
    """The companions from which some of the problems come."""


Companions = Mapping[Path, frozenset[str]]
"""Files, each with the names of the companions that are to check it."""


class _Sparing(Report):
    """A report that saves memory by keeping only the first few problems' texts.

    It keeps none for a file that has just its known old problems.
    """

    def __init__(
        self, prefix: str, known: Mapping[Path, Fingerprints], most: float, companions: Companions | None
    ) -> None:
        super().__init__()
        self.findings: dict[Path, Findings] = {}
        self._prefix, self._known, self._room, self._companions = prefix, known, most, companions

    def asks(self, companion: str, path: Path) -> bool:
        return self._companions is None or companion in self._companions[path]

    def add(self, path: Path, found: list[Problem]) -> None:
        super().add(path, [])
        if (fingerprints := Fingerprints(found, self._prefix)) == self._known.get(path):
            self.findings[path] = Findings(self._known[path], None)
        else:
            self.findings[path] = Findings(fingerprints, found if self._room > 0 else None)
            self._room -= len(found)


async def find(
    workspace: Workspace,
    paths: Sequence[Path],
    until: float,
    most_texts: float,
    *,
    known: Mapping[Path, Fingerprints] = {},
    texts: Mapping[Path, Text] = {},
    prefix: str = "",
    companions: Companions | None = None,
) -> tuple[dict[Path, Findings], bool]:
    """The findings of the files that could be checked, and whether the check came to its end. The rest are caveats."""
    if not paths:
        return {}, True
    report = _Sparing(prefix, known, most_texts, companions)
    await problems.check(workspace, paths, texts=texts, until=until, into=report, as_built=True)
    for path, findings in report.findings.items():
        findings.skipped, findings.gap = report.skipped.get(path, ""), report.gaps.get(path, "")
        findings.unheard = report.unheard.get(path, findings.unheard)
        findings.objecting = report.objecting.get(path, findings.objecting)
    return report.findings, not (report.is_cut or report.unheard)
