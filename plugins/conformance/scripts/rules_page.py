"""Writes docs/rules.md from the rules themselves. Run by `make docs`."""

from pathlib import Path

from gateway_conformance.rules import RULES, TOPICS

PAGE = Path(__file__).parents[3] / "docs/rules.md"


def page() -> str:
    errors = sum(rule.severity == "error" for rule in RULES.values())
    lines = [
        "# Conformance rules",
        "",
        "Look up a finding of [`gateway conformance`](conformance.md) here, by the id in brackets at its end.",
        "`gateway conformance rules params-null` explains one rule in the terminal.",
        "",
        f"There are {len(RULES)} rules. {errors} are errors, for what LSP 3.18 forbids. "
        f"{len(RULES) - errors} are warnings, for what it advises against",
        "or what implementations read differently. Each id links to its section of the specification. `make docs`",
        "writes this page from the rules' code.",
    ]
    for topic, title in TOPICS.items():
        lines += ["", f"## {title}", "", "| Rule | Severity | What it finds, and why that matters |", "|---|---|---|"]
        lines += [
            f"| [`{rule.id}`]({rule.spec}) | {rule.severity} | {rule.summary} {rule.explanation} |"
            for rule in RULES.values()
            if rule.topic == topic
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
