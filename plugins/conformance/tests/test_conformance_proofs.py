"""Lean checks the proofs, and then its definitions and our Python answer the same generated cases."""

import itertools
import json
import random
import re
import subprocess
from pathlib import Path

from gateway.api import Text, apply_changes
from gateway_conformance.engine.mirror import Mirror, column, units
from plugins.conformance.tests.fixtures.dynamic import CREATED, progress
from plugins.conformance.tests.fixtures.scripts import findings, span
from tests.support import installed

SOURCE = Path(__file__).parent.parent / "proofs/Lsp.lean"
STANDARD_AXIOMS = {"propext", "Quot.sound", "Classical.choice"}
LETTERS = "a\x7f\x80é\u07ff\u0800漢\u2028\ud7ff\ue000\uffff\U00010000😀\U0010ffff"
BITS = (8, 16, 32)


def cases():
    """Each as Lean reads it, with Python's answer."""
    chance = random.Random(18)

    def text(letters, most):
        return "".join(chance.choices(letters, k=chance.randint(0, most)))

    for _ in range(3000):
        line, source, target = text(LETTERS, 6), chance.choice(BITS), chance.choice(BITS)
        offset = chance.randint(0, units(line, f"utf-{source}") + 2)
        whole, inside = column(line, offset, f"utf-{source}")
        yield [[0, source, target, offset], [*map(ord, line)]], [whole, inside, units(line[:whole], f"utf-{target}")]
    for _ in range(1000):
        bits, letters = chance.choice(BITS), LETTERS + "\r\n" * 4
        mirror = Mirror("", 0, text(letters, 14), f"utf-{bits}", 0)
        for _ in range(3):  # The mirror's lines must stay right from one change to the next.
            before, new = mirror.text, text(letters, 4)
            first, start, last, end = (chance.randint(0, most) for most in (len(mirror.lines), 8) * 2)
            change = {"range": span(first, start, end, last), "text": new}
            mirror.apply(change)
            assert apply_changes(Text(before), [change], mirror.encoding).lines == mirror.lines
            case = [[1, bits, first, start, last, end], [*map(ord, before)], [*map(ord, new)]]
            yield case, [*map(ord, mirror.text)]
    for kinds in (kinds for count in range(6) for kinds in itertools.product(range(3), repeat=count)):
        script = [line for kind in kinds for line in progress(("begin", "report", "end")[kind], title="a")]
        yield [[2], kinds], [not findings(CREATED + script)]


def test_the_theorems_are_proved_and_python_agrees_with_their_definitions(tmp_path):
    source = SOURCE.read_text(encoding="utf-8")
    theorems = re.findall(r"^theorem (\w+)", source, re.M)
    (tmp_path / "Lsp.lean").write_text(source + "".join(f"#print axioms {name}\n" for name in theorems), "utf-8")
    questions, ours = zip(*cases(), strict=True)
    lines = "".join(";".join(" ".join(map(str, part)) for part in case) + " \n" for case in questions)
    command = [installed("lean/bin/lean"), "-DwarningAsError=true", "--run", tmp_path / "Lsp.lean"]
    run = subprocess.run(command, input=lines, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    output = run.stdout.splitlines()
    axioms, theirs = output[: -len(ours)], output[-len(ours) :]
    assert len(axioms) == len(theorems) > 15
    assert {name for line in axioms for name in re.findall(r"[\w.]+", line.partition("[")[2])} <= STANDARD_AXIOMS
    assert [*zip(questions, map(json.loads, theirs), strict=True)] == [*zip(questions, ours, strict=True)]
