"""`calculate`, and the arithmetic behind it."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api import GatewayError
from gateway.testing import open_gateway
from gateway_haskell.arithmetic import CalculationError, evaluate, show

RESULTS = {
    "2 + 3 * 4": "14.0",
    "(2+3)*4": "20.0",
    "8 - 3 - 2": "3.0",
    "8 / 4 / 2": "1.0",
    "7 / 2": "3.5",
    "42": "42.0",
    "-2 * 1e3": "-2000.0",
    "2 - -(.5)": "2.5",
    "0x10 + 1": "17.0",
    "1 / 100": "1.0e-2",
    "5000 * 2000": "1.0e7",
    "-12345678": "-1.2345678e7",
    "\t0\r\n": "0.0",
    "+".join("1" * 4000): "4000.0",
}
ERRORS = {
    "1 / 0": "Division by zero",
    "1 / (2 - 2)": "Division by zero",
    "": "Expected a number, found the end",
    "(1 + 2": "Expected a closing bracket",
    "2 ^ 3": "found '^'",
    "9 ** 9 ** 9": "found '*'",
    "1,5": "found ','",
    "1 2": "found '2'",
    "nan": "found 'n'",
    "__import__('os')": "found '_'",
    "1e308 * 10": "too large",
    "9" * 5000: "too large",
    "0x" + "f" * 5000: "too large",
    "(" * 5000: "nested",
    "-" * 5000 + "1": "nested",
    "1+" * 500_000: "over the limit",
}


async def test_calculate(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for expression, value in RESULTS.items():
            assert await gateway.call("calculate", expression=expression) == f"Result: {value}"
        for expression, reason in ERRORS.items():
            answer = await gateway.result("calculate", {"expression": expression})
            assert answer.is_error and answer.text.startswith("Calculation error: ") and reason in answer.text


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_reads_back_as_it_is_shown(value):
    assert evaluate(show(value)) == value


@given(st.text("0123456789.ex+-*/() "))
def test_any_text_gives_a_number_or_a_reason(text):
    try:
        assert abs(evaluate(text)) <= sys.float_info.max
    except CalculationError as error:
        assert str(error)


@pytest.mark.usefixtures("capped")
async def test_calculate_takes_10_000_characters_and_100_levels(tmp_path):
    async with open_gateway(tmp_path, "haskell") as gateway:
        for fitting, reason in (("1".rjust(10_000), "limit of 10000"), ("(" * 100 + "1" + ")" * 100, "100 deep")):
            assert await gateway.call("calculate", expression=fitting) == "Result: 1.0"
            with pytest.raises(GatewayError, match=reason):
                await gateway.call("calculate", expression=f"-{fitting}")
