"""Decides what to tell an agent of a verdict: each problem and each cause once, and nothing if all is well."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

import msgspec

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.impact import problems
from gateway_lsp_bridge.impact.breakage import NewProblem, Verdict
from gateway_lsp_bridge.impact.problems import SEVERITIES, Severity

_MOST_LISTED: Final = 10
_BUDGET: Final = 3000
_CAVEATS_WIDTH: Final = 600
_COUNTED: Final = re.compile(r"\d+ \w+|\(.*?\)")
"""The parts of a caveat that change while its cause lasts."""
_LATE: Final = "the check is not done, so silence does not mean that all is well. What it finds comes with a later step"
_NOT_DONE: Final = "the check was not done when the agent stopped"


class Told(msgspec.Struct):
    """What one session has been told about one project."""

    problems: set[str] = set()
    """The identities of the problems that were listed."""
    held_for: set[str] = set()
    """The identities of the errors for which the agent was kept from stopping."""
    causes: set[str] = set()
    """The caveats that were given, without their counts."""

    def after_step(self, workspace: Workspace, verdicts: Sequence[Verdict], is_full: bool, since: str) -> list[str]:
        found = self._found(verdicts, is_full, "warning", self.problems)
        lines = self._caveats(verdicts[-1].caveats if is_full else [_LATE])
        if untold := [each for each in found if each.identity not in self.problems]:
            self.problems.update(each.identity for each in untold)
            late = "" if is_full else ", from a check that is not done and may lack your last step"
            lines += _listing(workspace, untold, f" since {since}{late}:")
        return lines

    def before_stop(
        self, workspace: Workspace, verdicts: Sequence[Verdict], is_full: bool, since: str
    ) -> tuple[list[str], bool]:
        """The lines to tell, and whether to hold the agent back. That happens only once for each error."""
        errors = self._found(verdicts, is_full, "error", self.held_for)
        lines = self._caveats(verdicts[-1].caveats if is_full else [_NOT_DONE])
        if self.held_for >= (identities := {each.identity for each in errors}):
            return lines, False
        self.held_for |= identities
        self.problems |= identities
        advice = "Mend what you caused before you stop, or say why it stays"
        return lines + _listing(workspace, errors, f" since {since}. {advice}:"), True

    def _found(self, verdicts: Sequence[Verdict], is_full: bool, severity: Severity, had: set[str]) -> list[NewProblem]:
        """The problems to tell.

        They are the full verdict's; or else the sure ones of the latest verdict that has any besides those `had`.
        """
        mildest = SEVERITIES.index(severity)
        if is_full:
            if verdicts[-1].is_final:  # A problem that was mended and comes back is told again.
                present = {each.identity for each in verdicts[-1].new}
                self.problems &= present
                self.held_for &= present
            return [each for each in verdicts[-1].new if each.problem.rank <= mildest]
        sure = ([it for it in each.new if it.is_sure and it.problem.rank <= mildest] for each in reversed(verdicts))
        return next((found for found in sure if any(each.identity not in had for each in found)), [])

    def _caveats(self, caveats: Iterable[str]) -> list[str]:
        untold = {cause: each for each in caveats if (cause := _COUNTED.sub("", each)) not in self.causes}
        self.causes.update(untold)
        return [f"gateway: incomplete: {' '.join(each.split())[:_CAVEATS_WIDTH]}" for each in untold.values()]


def _listing(workspace: Workspace, found: Sequence[NewProblem], heading: str) -> list[str]:
    def show(each: NewProblem) -> str:
        return each.problem.show(workspace, "" if each.is_sure else " (may be older)")

    lines = answers.first_few(found, show, _BUDGET, "get_diagnostics lists them", most=_MOST_LISTED)
    return [f"gateway: {problems.tally((each.problem for each in found), 'new')}{heading}", *lines]
