"""`calculate`: a tool of the Haskell MCP server, with that server's result text."""

from gateway.api import ToolResult
from gateway_haskell.arithmetic import CalculationError, evaluate, show


def calculate(expression: str) -> str | ToolResult:
    """Work out arithmetic with + - * / and brackets, in double precision."""
    try:
        return f"Result: {show(evaluate(expression))}"
    except CalculationError as error:
        return ToolResult([{"type": "text", "text": f"Calculation error: {error}"}], is_error=True)
