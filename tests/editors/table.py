"""The findings as Markdown. `python -m tests.editors.table FOLDER [PAGE]` prints them, or puts them in a page."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from gateway_conformance.rules import RULES

SCENARIOS = {"server": "1", "proxy": "2", "gateway": "3"}
GENERATED = re.compile(r"(?<=<!-- findings -->\n).*(?=<!-- end of findings -->)", re.DOTALL)


def rows(results, side):
    """One for each rule that a side broke in any of the sessions."""
    methods, scenarios = defaultdict(set), defaultdict(set)
    for result in results:
        for finding in result["findings"]:
            if finding["side"] == side:
                methods[finding["rule"]].add(finding.get("method"))
                scenarios[finding["rule"]].add(SCENARIOS[result["scenario"]])
    for id in sorted(methods, key=lambda id: (RULES[id].severity, id)):
        where = ", ".join(f"`{method}`" for method in sorted(filter(None, methods[id])))
        yield [f"`{id}`", RULES[id].severity, RULES[id].summary, where, ", ".join(sorted(scenarios[id]))]


def table(results):
    subjects = defaultdict(list)
    for result in sorted(results, key=lambda result: result["editor"].lower()):
        subjects["client", f"{result['editor']} {result['version']}"].append(result)
    for result in results:
        if result["scenario"] == "proxy":
            subjects["server", "{name} {version}".format(**result["server"])].append(result)
    lines = ["| Program | Rule | Severity | Finding | In | Scenarios |", "|---|---|---|---|---|---|"]
    for (side, name), sessions in subjects.items():
        for index, row in enumerate(list(rows(sessions, side)) or [["none", "", "", "", ""]]):
            lines.append(f"| {' | '.join([name * (not index), *row])} |")
    return "\n".join(lines) + "\n"


def main(folder, page=None):
    text = table([json.loads(file.read_text()) for file in sorted(Path(folder).glob("*.json"))])
    if page:
        Path(page).write_text(GENERATED.sub(lambda _: text, Path(page).read_text()))
    else:
        print(text, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
