"""`get_conformance_findings`: what the observer has found, filtered and in pages, once it has caught up."""

from typing import Annotated, Final, Literal

import msgspec

from gateway.api import Tool
from gateway_conformance import reports
from gateway_conformance.observer import Observer
from gateway_conformance.options import ignored
from gateway_conformance.rules import RULES

_MOST_TEXT: Final = 9000


def tool(observer: Observer) -> Tool:
    async def get_conformance_findings(
        severity: Annotated[Literal["error", "warning"], "The least to show."] = "warning",
        rule: Annotated[str, "Only this rule, with its explanation."] = "",
        connection: Annotated[str, "Only connections whose name holds this, such as a server's name."] = "",
        limit: Annotated[int, msgspec.Meta(ge=1)] | None = None,
        offset: Annotated[int, msgspec.Meta(ge=0)] = 0,
    ) -> str:
        """Where the language servers and editors on this gateway have broken the LSP specification."""
        named = ignored([rule] if rule else None)
        await observer.caught_up()
        kinds = [
            (finding, count)
            for finding, count in observer.latest()
            if finding.severity in (severity, "error") and connection in finding.connection
            if not named or finding.rule in named
        ]
        lines: list[str] = []
        size = 0
        for finding, count in kinds[offset : offset + limit if limit else None]:
            line = reports.described(msgspec.structs.replace(finding, connection=""), finding.connection)
            if (size := size + len(line.encode()) + 20) > _MOST_TEXT and lines and not limit:
                break
            lines.append(line + f" ({count} times)" * (count > 1))
        if (shown := offset + len(lines)) < len(kinds):
            lines.append(f"{len(kinds) - shown} more: call again with offset={shown}")
        lines += [f"{id}: {RULES[id].summary} {RULES[id].explanation} {RULES[id].spec}" for id in sorted(named)]
        total = reports.summary(finding for finding, _ in kinds)
        return "\n".join([*observer.caveats(), *lines, f"{total} in {reports.counted(observer.messages, 'message')}"])

    return Tool(get_conformance_findings, writes=False)
