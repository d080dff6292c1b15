"""Sums and products of doubles, parsed by hand so that nothing is ever run as code."""

import math
import re
from collections import deque
from decimal import Decimal
from typing import Final

MAX_LENGTH: Final = 10_000
MAX_DEPTH: Final = 100

_NUMBER: Final = re.compile(r"0x[0-9a-f]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?", re.IGNORECASE)
_TOKEN: Final = re.compile(rf"{_NUMBER.pattern}|\S", re.IGNORECASE)


class CalculationError(Exception):
    """An expression has no value; the message is the reason."""


def evaluate(expression: str) -> float:
    if len(expression) > MAX_LENGTH:
        raise CalculationError(f"The expression is over the limit of {MAX_LENGTH} characters")
    tokens = deque([*_TOKEN.findall(expression), ""])
    value = _sum(tokens, 0)
    if tokens[0]:
        raise _unexpected(tokens[0], "one of + - * /")
    return value


def show(value: float) -> str:
    """A number as Haskell shows a `Double`: `14.0`, `1.0e-2`, `1.0e7`."""
    if value == 0 or 0.1 <= abs(value) < 1e7:
        return repr(value)
    digits, _, exponent = f"{Decimal(repr(value)).normalize():e}".partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}e{int(exponent)}"


def _sum(tokens: deque[str], depth: int) -> float:
    value = _product(tokens, depth)
    while tokens[0] in ("+", "-"):
        operator, right = tokens.popleft(), _product(tokens, depth)
        value = _finite(value + right if operator == "+" else value - right)
    return value


def _product(tokens: deque[str], depth: int) -> float:
    value = _operand(tokens, depth)
    while tokens[0] in ("*", "/"):
        operator, right = tokens.popleft(), _operand(tokens, depth)
        if operator == "/" and right == 0:
            raise CalculationError("Division by zero")
        value = _finite(value * right if operator == "*" else value / right)
    return value


def _operand(tokens: deque[str], depth: int) -> float:
    if depth > MAX_DEPTH:
        raise CalculationError(f"The expression is nested more than {MAX_DEPTH} deep")
    token = tokens.popleft()
    if token in ("+", "-"):
        return _operand(tokens, depth + 1) * (-1 if token == "-" else 1)
    if token == "(":
        value = _sum(tokens, depth + 1)
        if (closing := tokens.popleft()) != ")":
            raise _unexpected(closing, "a closing bracket")
        return value
    if not _NUMBER.fullmatch(token):
        raise _unexpected(token, "a number")
    return _finite(float(Decimal(int(token, 16)) if "x" in token.lower() else token))


def _finite(value: float) -> float:
    if math.isinf(value):
        raise CalculationError("A number is too large for double precision")
    return value


def _unexpected(token: str, wanted: str) -> CalculationError:
    return CalculationError(f"Expected {wanted}, found {repr(token[:20]) if token else 'the end'}")
