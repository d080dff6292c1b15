"""Telling a new problem from an old one."""

from pathlib import Path

from gateway_lsp_bridge.impact.problems import Problem, missing_from


def problem(message, code="f(a)"):
    return Problem(Path("a.py"), 1, 1, 0, message, "pyright reportArgumentType", code)


def test_a_refactoring_is_not_blamed_for_an_old_problem_in_other_words():
    old, new, elsewhere = problem("list[list[...]]"), problem("list[list[list[...]]]"), problem("int", "g(b)")
    assert missing_from([old], [new, elsewhere], str) == [elsewhere]
    assert missing_from([old], [old, new], str) == [new]
    assert missing_from([old], [new]) == [new]
