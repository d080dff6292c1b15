"""`haskell_hole_fits`: what can stand in each typed hole of a file. The holes share the answer's budget."""

from typing import Annotated, Final

from gateway.api import Tool, Workspace
from gateway_haskell import ghc_output
from gateway_haskell.answers import BUDGET, Offset, Positive, answer, counted, in_order, paged, place_of, require_loaded
from gateway_haskell.compiler import Compiler
from gateway_haskell.ghc_output import Hole

_LEAST_FOR_A_HOLE: Final = 1500


def tool(compiler: Compiler) -> Tool:
    async def haskell_hole_fits(
        workspace: Workspace,
        file_path: str,
        line: Annotated[Positive, "Only the holes on this line."] = None,
        limit: Annotated[Positive, "How many fits to show for each hole."] = None,
        offset: Offset = 0,
    ) -> str:
        """For each typed hole (`_` or `_name`) in a Haskell file: its type, the bindings in scope, and what fits."""
        path, reply = await compiler.ask(workspace, file_path)
        report = reply.report
        here = [each for each in in_order(report.own) if line in (None, each.line)]
        holes = [(problem, hole) for problem in here if (hole := ghc_output.hole_in(problem))]
        if not holes:
            require_loaded(workspace, report, path)
        elif any(problem in report.unlisted_holes for problem, _ in holes):
            workspace.caveats.append("GHC lists no fits in a module that turns the warning typed-holes off")
        most = len(holes) if limit else BUDGET // _LEAST_FOR_A_HOLE
        lines = [
            _hole(place_of(workspace, problem), hole, limit, offset, BUDGET // min(len(holes), most))
            for problem, hole in holes[:most]
        ]
        if holes[most:]:
            lines.append(f"(and {len(holes) - most} more from line {holes[most][0].line}; pass a line or a limit)")
        where = f"on line {line} of" if line else "in"
        return answer(workspace, report, path, *lines, f"{counted(len(holes), 'hole')} {where} {workspace.name(path)}")

    return Tool(haskell_hole_fits, writes=False)


def _hole(place: str, hole: Hole, limit: int | None, offset: int, budget: int) -> str:
    lines = [f"{place}{hole.typed}"]
    for title, entries in (("constraints", hole.constraints), ("bindings in scope", hole.bindings)):
        if entries:
            indented = [f"    {entry}" for entry in entries]
            lines += [f"  {title}:", *paged(indented, limit and len(entries), 0, budget // 4, has_offset=False)]
    fits = paged([f"    {fit}" for fit in hole.fits], limit, offset, budget - len("\n".join(lines).encode()))
    return "\n".join([*lines, f"  {counted(len(hole.fits), 'fit')}{':' if fits else ''}", *fits])
