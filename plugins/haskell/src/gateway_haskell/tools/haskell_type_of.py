"""`haskell_type_of`: the type of an expression, which reaches GHCi as one line and is never run."""

import unicodedata
from typing import Annotated, Final

from gateway.api import GatewayError, Tool, Workspace
from gateway_haskell import ghc_output
from gateway_haskell.answers import answer, clipped, counted, require_loaded
from gateway_haskell.compiler import Compiler

MAX_EXPRESSION: Final = 10_000


def tool(compiler: Compiler) -> Tool:
    async def haskell_type_of(
        workspace: Workspace,
        file_path: str,
        expression: Annotated[str, "On one line. It sees the file's imports and top-level names, and is not run."],
    ) -> str:
        """The type of a Haskell expression."""
        expression = expression.strip()
        if not expression or len(expression) > MAX_EXPRESSION:
            raise GatewayError(f"give an expression of 1 to {MAX_EXPRESSION} characters")
        if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in expression.replace("\t", " ")):
            raise GatewayError("write the expression on one line, without control characters; use { ; } for layout")
        path, reply = await compiler.ask(workspace, file_path, expression)
        require_loaded(workspace, reply.report, path)
        if errors := [each for each in ghc_output.problems_in(reply.typed) if each.is_error]:
            raise GatewayError(clipped("\n".join(ghc_output.brief(each) for each in errors)))
        if broken := sum(problem.is_error for problem in reply.report.problems):
            workspace.caveats.append(f"inferred despite {counted(broken, 'error')}, which haskell_check lists")
        return answer(workspace, reply.report, path, clipped(reply.typed.strip()))

    return Tool(haskell_type_of, writes=False)
