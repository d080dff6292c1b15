"""Does replacing a definition with its own text leave every byte as it was?"""

import re
from collections.abc import Iterable

from benchmarks.truth.projects import is_changed, reset
from benchmarks.truth.report import Report, share
from benchmarks.truth.session import ALL, Answer, Session
from benchmarks.truth.symbols import Place, Symbol


def run(report: Report, sessions: Iterable[Session], count: int | None, seed: int) -> None:
    for session in sessions:
        names = list(dict.fromkeys((each.place.path, each.dotted) for each in session.judge.shuffled(seed)))
        replaced = changed = left = 0
        with session.gateway() as gateway:
            for path, dotted in names[:count]:
                found = gateway.ask("find_symbol", query=dotted, file_path=path, include_body=True, limit=ALL)
                if not (bodies := _bodies(found, path)):
                    left += 1
                    report.case(f"{session}: not replaced", f"`{found.call}`: {found.text.splitlines()[-1]}")
                for place, body in bodies.items():
                    answer = gateway.ask("edit_symbol", action="replace", **Symbol(dotted, place).target, text=body)
                    if is_changed(session.root):
                        changed += 1
                        report.case(f"{session}: bytes changed", f"{dotted} ({place}), with the text of `{found.call}`")
                        reset(session.root)
                    elif answer.failed and "the edit changes nothing" not in answer.text:
                        left += 1
                        report.case(f"{session}: not replaced", f"{dotted} ({place}): {answer.shortfall}")
                        continue
                    replaced += 1
        met = replaced > 0 and not changed
        report.row(f"{session}: replacements that change a byte", share(changed, replaced), "0", met)
        report.figure(f"{session}: definitions that were not found, or refused", share(left, left + replaced))


def _bodies(answer: Answer, path: str) -> dict[Place, str]:
    """The source of each definition that `find_symbol` gives, unless it only offers similar names."""
    listing, _, summary = answer.text.rpartition("\n")
    if answer.failed or summary.startswith("no symbol"):
        return {}
    _, *parts = re.split(rf"(?:^|\n){re.escape(path)}:(\d+):(\d+): .*\]\n", listing)
    rows = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return {Place(path, int(line), int(column)): body for line, column, body in rows}
