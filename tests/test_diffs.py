"""A dry run's diff, applied by a strict model of `patch`, gives the text that the edit would write."""

import difflib
import re

from hypothesis import given
from hypothesis import strategies as st

from gateway.protocol.diffs import hunks
from gateway.protocol.edits import edit_file_text
from gateway.protocol.positions import Text
from tests.test_protocol import boundaries, edit

texts = st.lists(st.sampled_from(["a", "b", "😀", "\n", "\n", "\n", "\r\n", "\r"]), max_size=60).map("".join)


def patched(string, diff):
    old, new, done = [line for line in Text(string).lines if line], [], 0
    for line in diff:
        if header := re.fullmatch(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@\n", line):
            start, count, new_start, new_count = (int(number or 1) for number in header.groups())
            assert start - bool(count) >= done
            new += old[done : (done := start - bool(count))]
            assert len(new) == new_start - bool(new_count)
            left = count + new_count
            continue
        mark, content = line[0], line[1:].removesuffix("\n\\ No newline at end of file\n")
        left -= 2 if mark == " " else 1
        assert left >= 0
        if mark != "+":
            assert old[done] == content
            done += 1
        new += [content] * (mark != "-")
    return "".join(new + old[done:])


@given(texts, st.booleans(), st.data())
def test_a_diff_leads_to_the_new_text(string, known, data):
    cuts = sorted(data.draw(st.sets(st.sampled_from(boundaries(string)), max_size=8)))
    edits = [edit(string, *span, data.draw(texts)[:4]) for span in zip(cuts[::2], cuts[1::2], strict=False)]
    after, splices = edit_file_text(Text(string), edits)
    assert patched(string, hunks(Text(string), Text(after), splices if known else None)) == after


def test_hunks_are_grouped_as_diff_does():
    string = "".join(f"line {number}\n" for number in range(40))
    edits = [edit(string, at := string.index(f" {number}\n"), at + 1, "_") for number in (0, 1, 8, 16, 39)]
    after, splices = edit_file_text(Text(string), edits)
    expected = list(difflib.unified_diff(string.splitlines(True), after.splitlines(True)))[2:]
    assert list(hunks(Text(string), Text(after), splices)) == expected
