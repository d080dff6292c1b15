"""check_session: what `gateway hook` calls at each of an agent's events. It is not listed."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import trio

from gateway.api import Call, Host, Tool, ToolResult, gather
from gateway_lsp_bridge.hook.sessions import Sessions


def tool(host: Host) -> Tool:
    sessions = Sessions(host)

    async def check_session(
        call: Call,
        session: str,
        moment: Literal["start", "resume", "step", "stop"],
        folders: list[Path],
        seconds: Annotated[float, msgspec.Meta(ge=0)],
    ) -> ToolResult:
        """What to tell an agent, within `seconds`, and whether that `holds` it back from stopping."""
        until, at_start = trio.current_time() + seconds, moment in ("start", "resume")
        if moment == "resume":  # What has changed in between is the user's work.
            sessions.forget(session)
        projects = sessions.projects(session, call.client, [each.resolve() for each in folders], at_start=at_start)
        if at_start:
            await gather(lambda each: each[0].started(until), projects)
            return _result([], holds=False)
        checks = await gather(lambda each: each[0].check(until, insists=moment == "stop"), projects)
        lines, holds = list[str](), False
        for (watch, told), (verdicts, is_full) in zip(projects, checks, strict=True):
            since = watch.origin.since if len(projects) == 1 else f"{watch.origin.since}, in {watch.root}"
            with host.lease(watch.client) as workspace:
                if moment == "stop":
                    own, is_held = told.before_stop(workspace, verdicts, is_full, since)
                    lines, holds = lines + own, holds or is_held
                else:
                    lines += told.after_step(workspace, verdicts, is_full, since)
            watch.record.write("told", told)
        return _result(lines, holds=holds)

    return Tool(check_session, writes=False, listed=False)


def _result(lines: list[str], *, holds: bool) -> ToolResult:
    return ToolResult([{"type": "text", "text": "\n".join(lines)}], structured={"holds": holds})
