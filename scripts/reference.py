"""Writes the generated parts of the docs: the tool reference and the tables of servers. `make docs` runs it."""

import re
from pathlib import Path
from typing import Any

import trio

from gateway.cli.doctor.scenarios import SCENARIOS
from gateway.languages.catalogue import catalogue
from gateway.lsp.description import LanguageServer
from gateway.testing import open_gateway
from plugins.lsp_bridge.tests.server_cases import CASES, recorded

DOCS = Path(__file__).parent.parent / "docs"
_MARKS = {"works": "yes", "declines": "no"}


def _code(words: Any) -> str:
    return " ".join(f"`{word}`" for word in words)


def _source(server: LanguageServer) -> str:
    if not (packages := server.packages):
        return server.install if server.install.startswith("https://") else _code([server.install])
    return f"{_code(packages.names)}, {packages.megabytes} MB" + (", not open source" if packages.licence else "")


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join([f"| {' | '.join(head)} |", "|---" * len(head) + "|", *(f"| {' | '.join(row)} |" for row in rows)])


def results() -> str:
    rows = [
        [_code([case.server]), case.sample, *(_MARKS.get(found.get(it), "") for it in SCENARIOS), "yes" * case.is_light]
        for name, case in CASES.items()
        if (found := recorded().get(name)) and not case.packages
    ]
    about = [[name, " ".join(each.play.__doc__.split())] for name, each in SCENARIOS.items()]
    return f"{_table(['Server', 'Sample', *SCENARIOS, 'In CI'], rows)}\n\n{_table(['Scenario', 'Holds if'], about)}"


def servers() -> str:
    rows = [
        [
            _code([server.name]) + (" (companion)" if server.companion else ""),
            ", ".join(dict.fromkeys(server.languages.values())),
            _code(server.languages),
            _code([" ".join(server.command)]),
            _code(server.root_markers),
            _source(server),
        ]
        for server in catalogue().servers.values()
    ]
    return _table(["Name", "Languages", "Files", "Command", "Root markers", "Packages, or how to get it"], rows)


def _argument(name: str, schema: dict[str, Any], required: bool) -> str:
    about = schema.get("description", "")
    notes = [" / ".join(schema.get("enum", ())), about[:1].lower() + about[1:]]
    notes.append(f"default {schema['default']}" if "default" in schema else "")
    return f"`{name}{'' if required else '?'}`" + (f" ({said})" if (said := "; ".join(filter(None, notes))) else "")


async def tools() -> str:
    async with open_gateway(DOCS, "lsp_bridge") as agent:
        listed = (await agent.request("tools/list"))["tools"]
    rows = ["| Tool | Arguments | Does |", "|---|---|---|"]
    for tool in listed:
        schema = tool["inputSchema"]
        arguments = [
            _argument(name, each, name in schema.get("required", ())) for name, each in schema["properties"].items()
        ]
        rows.append(f"| `{tool['name']}` | {', '.join(arguments)} | {tool['description']} |")
    return "\n".join(rows)


def pages() -> dict[Path, str]:
    """Each page as it should be: what stands between its two markers is ours."""
    parts = {DOCS / "languages.md": servers(), DOCS / "servers.md": results(), DOCS / "tools.md": trio.run(tools)}
    marked = re.compile(r"(?s)(?<=<!-- make docs -->\n).*?(?=<!-- end -->)")
    return {path: marked.sub(lambda _, part=part: f"{part}\n", path.read_text()) for path, part in parts.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
