"""A short form of `make truth`, and the proof that its judges know uses."""

import contextlib
import subprocess
import sys

import pytest

from benchmarks.truth.judges import JUDGES
from benchmarks.truth.patches import Patch, failures
from benchmarks.truth.projects import PROJECTS, Project, reset
from gateway.languages.catalogue import catalogue
from gateway.testing import write_files
from tests.support import REPOSITORY, installed, program

BY_NAME = {project.name: project for project in PROJECTS}


def ready(name):
    """A project, if it and the programs of its judge are there."""
    installed((project := BY_NAME[name]).stamp)
    program("git")
    program({"python": "ty", "typescript": "node", "go": "go"}[project.language])
    return project


def truth(part, name, server, count):
    ready(name)
    program(catalogue().servers[server].command[0])
    command = [sys.executable, "-m", "benchmarks.truth", part, name, server, "--count", str(count), "--seed", "1"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert f"| {name}, {server}: " in result.stdout and "Traceback" not in result.stderr, result.stderr
    return result


@pytest.mark.parametrize(
    ("name", "server", "count"),
    [("flask", "ty", 40), ("click", "pyright", 15), ("rxjs", "typescript", 15), ("logrus", "gopls", 15)],
)
def test_every_real_use_is_listed(name, server, count):
    result = truth("references", name, server, count)
    # How much is shown beside grep has its target over all projects, and says little for so few symbols.
    missed = [row for row in result.stdout.splitlines() if row.endswith("MISSED |") and "In all" not in row]
    assert not missed, result.stdout


def test_what_did_i_break_agrees_with_the_batch_checker():
    result = truth("breakage", "click", "ty", 8)
    assert not [row for row in result.stdout.splitlines() if row.endswith("MISSED |") and "time" not in row]
    assert " 0 of 0 missed" not in result.stdout


@pytest.mark.parametrize(
    ("name", "dotted", "use"),
    [
        # On a fixture, and through a decorator's wrapper.
        ("flask", "App.add_template_filter", "tests/test_templating.py:137:9"),
        # Through the base class.
        ("flask", "TagUUID.to_python", "src/flask/json/tag.py:307:31"),
        # A constructor.
        ("flask", "RequestContext", "src/flask/app.py:1421:16"),
        # Behind an import.
        ("rxjs", "isFunction", "src/internal/util/lift.ts:10:10"),
        # In a test of another package.
        ("logrus", "AddHook", "hooks/writer/writer_test.go:21:6"),
        # Only for other platforms.
        ("logrus", "isTerminal", "terminal_check_notappengine.go:13:10"),
    ],
)
def test_a_judge_knows_a_use(name, dotted, use, tmp_path):
    project = ready(name)
    with contextlib.closing(JUDGES[project.language](project, project.copy(tmp_path.resolve() / name))) as judge:
        symbol = min(each for each in judge.definitions() if each.dotted == dotted)
        assert use in map(str, judge.uses(symbol))


@pytest.mark.parametrize(
    ("name", "path", "word"),
    [
        ("flask", "src/flask/helpers.py", "get_debug_flag"),
        ("rxjs", "src/internal/util/isFunction.ts", "isFunction"),
        ("logrus", "terminal_check_solaris.go", "isTerminal"),
    ],
)
def test_a_judge_notices_half_a_rename(name, path, word, tmp_path):
    project = ready(name)
    with contextlib.closing(JUDGES[project.language](project, project.copy(tmp_path.resolve() / name))) as judge:
        assert judge.failure() == ""
        (judge.root / path).write_text((judge.root / path).read_text().replace(word, "other"))
        assert word in judge.failure()


def test_a_broken_edit_is_found_among_those_that_share_its_run(tmp_path):
    project = ready("logrus")
    with contextlib.closing(JUDGES["go"](project, project.copy(tmp_path.resolve() / "logrus"))) as judge:
        patches = []
        assert judge.failure() == ""
        for name, old in ("doc.go", "Package"), ("buffer_pool.go", "func SetBufferPool"), ("hooks.go", "internal"):
            text = (judge.root / name).read_text()
            (judge.root / name).write_text(text.replace(old, f"{old}Too") + "// Edited.\n")
            patches.append(Patch.taken(judge.root, name, "edits"))
            reset(judge.root)
        found = failures(judge, patches)
    assert [bool(found[patch]) for patch in patches] == [False, True, False]


def test_a_project_of_the_users_gets_the_judge_of_its_build(tmp_path):
    program("cargo")
    files = {"Cargo.toml": '[package]\nname = "till"\nversion = "0.1.0"\nedition = "2021"\n', ".gitignore": "target\n"}
    files["src/lib.rs"] = "pub mod bell { pub fn ring() {} }\nuse bell::ring;\npub fn sell() { ring() } // ring\n"
    write_files(tmp_path / "till", files)
    project = Project.at(str(tmp_path / "till"))
    with contextlib.closing(JUDGES[project.language](project, project.copy(tmp_path.resolve() / "copy"))) as judge:
        symbol = next(each for each in judge.definitions() if each.dotted == "bell.ring")
        assert list(map(str, judge.uses(symbol))) == ["src/lib.rs:2:11", "src/lib.rs:3:17"]
