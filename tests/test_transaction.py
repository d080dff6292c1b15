"""Edits of files: byte for byte as a simple model says, and whole or undone whatever interrupts them."""

import errno
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.api import GatewayError, path_to_uri
from gateway.lsp.calls.plans import Plan
from gateway.runtime import files, transaction
from gateway.runtime.transaction import Create, Move, Rewrite
from gateway.testing import write_files
from tests.test_protocol import boundaries, edit

pieces = st.text(
    st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff") | st.sampled_from("\n\n😀\u2028"), max_size=25
)


@given(pieces, st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.data())
def test_random_edits_give_the_models_bytes(text, ending, bom, data):
    cuts = sorted(data.draw(st.sets(st.sampled_from(boundaries(text)), max_size=6)))
    spans = [(start, end, data.draw(pieces)) for start, end in zip(cuts[::2], cuts[1::2], strict=False)]
    expected = text
    for start, end, new in reversed(spans):
        expected = expected[:start] + new + expected[end:]
    if text and not text.endswith("\n"):
        expected = expected.rstrip("\n")

    def saved(string):
        return string.replace("\n", ending if "\n" in text else "\n").encode("utf-8-sig" if bom else "utf-8")

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.txt")).write_bytes(saved(text))
        edits = data.draw(st.permutations([edit(text, *span) for span in spans]))
        plan = Plan({"changes": {path_to_uri(path): edits}}, lambda path: files.read_source(path).text)
        transaction.commit(plan.operations(), Path(folder, "journal"), anchor=Path(folder))
        assert path.read_bytes() == saved(expected)


BEFORE = {"a": "old a", "b": "old b", "gone/c": "c", "d": "d"}
AFTER = {"a": "new a", "sub/deep/b": "new b", "d": "made"}


def operations(root):
    return [
        Rewrite(root / "a", b"old a", b"new a"),
        Rewrite(root / "b", b"old b", b"new b"),
        Move(root / "b", root / "sub/deep/b"),
        Move(root / "gone", None),
        Move(root / "d", None),
        Create(root / "d", b"made"),
    ]


def contents(root):
    assert all(any(path.iterdir()) for path in root.rglob("*") if path.is_dir())
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("function", ["rename", "fsync"])
def test_a_full_disk_at_any_step_leaves_all_as_it_was(tmp_path, monkeypatch, function):
    real = getattr(os, function)
    for failing in itertools.count():
        write_files(root := tmp_path / str(failing), BEFORE)
        calls = itertools.count()

        def faulty(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        monkeypatch.setattr(os, function, faulty)
        try:
            transaction.commit(operations(root), tmp_path / "journal", anchor=root)
        except GatewayError as error:
            assert re.match("nothing was written: .*No space", str(error)) and contents(root) == BEFORE
        else:
            break
    assert failing >= 5 and contents(root) == AFTER and not list((tmp_path / "journal").iterdir())


KILLED = """
import itertools, os, sys
from pathlib import Path
from gateway.runtime.transaction import *
root, calls = Path(sys.argv[1]), itertools.count()
def dying(real):
    return lambda *arguments: os._exit(9) if next(calls) == int(sys.argv[2]) else real(*arguments)
os.rename, os.fsync, os.unlink = dying(os.rename), dying(os.fsync), dying(os.unlink)
commit(eval(sys.argv[3].replace("PosixPath", "Path")), root.with_name("journal"), anchor=root)
"""


def killed_at(step, root):
    write_files(root, BEFORE)
    return subprocess.run([sys.executable, "-c", KILLED, root, str(step), repr(operations(root))]).returncode == 9


def test_a_process_killed_at_any_step_is_whole_or_undone_by_the_next_start(tmp_path):
    outcomes = []
    for step in itertools.takewhile(lambda step: killed_at(step, tmp_path / str(step)), itertools.count()):
        transaction.recover(tmp_path / "journal")
        outcomes.append([BEFORE, AFTER].index(contents(tmp_path / str(step))))
        assert not list((tmp_path / "journal").iterdir())
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}


def test_recovery_spares_what_the_user_has_changed_since(tmp_path):
    root = tmp_path / "project"
    assert killed_at(7, root) and (root / "a").read_text() == "new a"
    (root / "a").write_text("the user's")
    transaction.recover(tmp_path / "journal")
    assert contents(root) == BEFORE | {"a": "the user's"}


def test_a_hard_linked_file_that_is_torn_by_a_full_disk_is_restored(tmp_path, monkeypatch):
    write_files(root := tmp_path / "project", {"a": "old text"})
    os.link(root / "a", root / "twin")
    real = transaction._put

    def torn(source, step):
        monkeypatch.setattr(transaction, "_put", real)
        with open(step.target, "r+b") as file:
            file.write(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(transaction, "_put", torn)
    with pytest.raises(GatewayError, match="nothing was written"):
        transaction.commit([Rewrite(root / "a", b"old text", b"new and longer")], tmp_path / "journal", anchor=root)
    assert contents(root) == {"a": "old text", "twin": "old text"}
