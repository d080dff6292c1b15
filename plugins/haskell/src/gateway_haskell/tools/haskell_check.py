"""`haskell_check`: GHC's problems in a file. A file that GHC did not reach is never called clean."""

from gateway.api import Tool, Workspace
from gateway_haskell.answers import BUDGET, Offset, Positive, answer, counted, described, in_order, paged
from gateway_haskell.compiler import Compiler


def tool(compiler: Compiler) -> Tool:
    async def haskell_check(workspace: Workspace, file_path: str, limit: Positive = None, offset: Offset = 0) -> str:
        """GHC's errors and warnings for a Haskell file and the project's modules that it imports."""
        path, reply = await compiler.ask(workspace, file_path)
        report = reply.report
        if path not in report.loaded and not any(each.path == path and each.is_error for each in report.problems):
            workspace.caveats.append(f"{workspace.name(path)} was not checked: correct these errors first")
        shown = [described(workspace, problem) for problem in in_order(report.problems)]
        errors = sum(problem.is_error for problem in report.problems)
        counts = [counted(n, noun) for n, noun in ((errors, "error"), (len(shown) - errors, "warning")) if n]
        files = len({*report.loaded, *(problem.path for problem in report.problems if problem.path)})
        total = ", ".join(counts) or "no problems"
        total += f" in {counted(files, 'file')} checked" if files else ""
        return answer(workspace, report, path, *paged(shown, limit, offset, BUDGET), total)

    return Tool(haskell_check, writes=False)
