"""The list of the project's files, held against git itself."""

import contextlib
import os
import random
import shutil
import subprocess
import sys

import pytest

from gateway.runtime.search import Searches
from gateway.runtime.tree import Change, watch
from gateway.runtime.walk import MAX_IGNORED_ENTRIES
from gateway.testing import write_files
from tests.support import commit_all, git, program

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
KINDS = pytest.mark.parametrize("kind", [pytest.param("inotify", marks=LINUX), "watchfiles", "stat"])
MANY = [f"{number}.o" for number in range(MAX_IGNORED_ENTRIES + 1)]


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty folder, for a user who has no settings for git."""
    program("git")
    for name in ("home", "root"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "root"


@pytest.fixture
def git_runs(monkeypatch):
    """The commands of the git processes that the gateway starts."""
    runs = []

    class Counted(subprocess.Popen):
        def __init__(self, command, **options):
            if "core.fsmonitor=false" in command:
                runs.append(command)
            super().__init__(command, **options)

    monkeypatch.setattr(subprocess, "Popen", Counted)
    return runs


def make(root, *names):
    write_files(root, dict.fromkeys(names, "text"))


class Project:
    def __init__(self, tree):
        self.tree, self.searches, self.heard, self.reads = tree, Searches(tree), {}, []

    def note(self, changes):
        self.searches.note(changes)
        self.heard.update(changes)

    def read(self, data):
        self.reads.append(data)
        return True

    async def files(self):
        """The project's files. Two searches, which are kept from call to call, must agree with the tree."""
        paths = await self.tree.paths(bool)
        for ignored in (True, False):
            listed = {path for path in paths if self.tree.ignores(path) == ignored}
            assert set(map(str, await self.searches.find(ignored, bool, self.read, ignored=ignored))) == listed
        return {os.path.relpath(path, self.tree.root) for path in listed}

    async def sources(self):
        return {name for name in await self.files() if name.endswith(".py")}

    async def changes(self):
        await self.tree.settle()
        heard, self.heard = self.heard, {}
        return {os.path.relpath(path, self.tree.root): change for path, change in heard.items()}


@contextlib.asynccontextmanager
async def opened(root, kind="auto"):
    async with watch(root, kind) as tree:
        project = Project(tree)
        with tree.listen(project.note):
            await project.files()
            yield project


def listed_by_git(root):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = os.fsdecode(subprocess.run(command, cwd=root, check=True, capture_output=True).stdout).split("\0")
    return {name for name in names if (root / name).is_file()}


@KINDS
@pytest.mark.parametrize("seed", range(4))
async def test_the_list_is_gits_after_any_steps(root, kind, seed, monkeypatch):
    monkeypatch.setattr("gateway.runtime.walk.MAX_IGNORED_ENTRIES", 3)
    chance = random.Random(seed)
    names = ["a", "lib", "out", "x.py", "y.log", ":odd [1]*", "é\n"]
    patterns = ["lib/", "/out", "*.log", "!y.log", "a/*", "!a/lib", "**/a/x.py", "!lib/", "out/**", "*.py", ":*"]
    top, root = root, root / "package" if seed % 2 else root
    make(root, "kept")
    commit_all(top)
    outer_rules = [top / ".git/info/exclude", top / ".gitignore", top.parent / "home/.config/git/ignore"]

    def some_path():
        return root.joinpath(*chance.choices(names, [4, 4, 4, 2, 2, 1, 1], k=chance.randint(1, 3)))

    def remove(path):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def write(path, lines):
        for step in (*path.parents, path):
            if step.is_dir() if step == path else step.is_file():
                remove(step)
        write_files(path.parent, {path.name: "\n".join(lines)})

    def step():
        there = chance.choice(sorted(root.glob("*/**/*")) or [some_path()])
        there = some_path() if ".git" in there.parts else there
        match chance.choice(["write"] * 4 + ["rules", "outer", "all", "add", "add", "untrack", "delete", "move"]):
            case "write":
                write(some_path(), ["text"])
            case "rules":
                write(some_path().with_name(".gitignore"), chance.sample(patterns, 3))
            case "outer":
                write(chance.choice(outer_rules), chance.sample(patterns, 2))
            case "all":
                write(some_path() / ".gitignore", chance.choice([["*"], ["*", "!x.py"]]))
            case "add" if there.exists():
                git(root, "--literal-pathspecs", "add", "-f", there)
            case "untrack":
                git(root, "--literal-pathspecs", "rm", "-rf", "--cached", "--ignore-unmatch", there)
            case "delete" if there.exists():
                remove(there)
            case "move":
                with contextlib.suppress(OSError):
                    there.rename(some_path())

    async with opened(root, kind) as project:
        for _ in range(40):
            for _ in range(chance.randint(1, 3)):
                step()
            assert await project.files() == listed_by_git(root)


@KINDS
async def test_files_join_and_leave_with_no_write(root, kind):
    make(root / "package", "a.py", "b.py", "out/c.py")
    home = root.parent / "home"
    write_files(root, {".gitignore": "out/", "package/.ignore": "b.py"})
    async with opened(root / "package", kind) as project:
        assert await project.sources() == {"a.py", "out/c.py"}
        git(root, "init")
        assert await project.sources() == {"a.py", "b.py"}
        git(root, "add", "-f", "package/out/c.py")
        assert await project.sources() == {"a.py", "b.py", "out/c.py"}
        git(root, "rm", "--cached", "package/out/c.py")
        assert await project.sources() == {"a.py", "b.py"}
        write_files(root, {".gitignore": "a.py"})
        assert await project.sources() == {"b.py", "out/c.py"}
        write_files(home, {".gitconfig": "[include]\npath = more", "mine": "b.py"})
        assert await project.sources() == {"b.py", "out/c.py"}
        write_files(home, {"more": "[core]\nexcludesFile = ~/mine"})
        assert await project.sources() == {"out/c.py"}
        write_files(home, {"mine": "c.py"})
        assert await project.sources() == {"b.py"}
        shutil.rmtree(root / ".git")
        assert await project.sources() == {"a.py", "out/c.py"}
        git(root / "package", "init")
        assert await project.sources() == {"a.py", "b.py"}


@KINDS
async def test_a_linked_worktree_has_its_own_index_and_the_common_excludes(root, kind):
    make(root, "a.py")
    commit_all(root)
    git(root, "worktree", "add", "second")
    make(root, "second/scratch/b.py")
    async with opened(root / "second", kind) as project, opened(root, kind) as first:
        assert await project.sources() == {"a.py", "scratch/b.py"}
        write_files(root, {".git/info/exclude": "scratch/"})
        assert await project.sources() == {"a.py"}
        git(root / "second", "add", "-f", "scratch")
        assert await project.sources() == {"a.py", "scratch/b.py"}
        assert await first.sources() == {"a.py"}


@KINDS
@pytest.mark.parametrize("name", ["dist", ".cache"])
async def test_a_tracked_file_in_a_large_ignored_folder_is_watched(root, kind, name):
    write_files(root, {".gitignore": name})
    make(root / name, "a.py", "deep/b.py", "late/c.py", *MANY)
    commit_all(root)
    git(root, "add", "-f", f"{name}/a.py", f"{name}/deep")
    async with opened(root, kind) as project:
        git(root, "add", "-f", f"{name}/late")
        tracked = {f"{name}/{file}" for file in ("a.py", "deep/b.py", "late/c.py")}
        assert await project.sources() == tracked
        await project.changes()
        make(root, *tracked, f"{name}/0.o")
        assert (await project.changes()).keys() - {".gitignore"} == tracked
        assert project.tree.watches(root / name / "a.py")
        assert not project.tree.watches(root / name / "0.o")
        assert len(await project.tree.paths(bool)) == 4
        shutil.rmtree(root / name)
        assert await project.sources() == set()
        git(root, "checkout", ".")
        assert await project.sources() == tracked


async def test_dependencies_never_count_and_caches_only_if_tracked(root):
    make(root, "a.py", "node_modules/b.py", "env/pyvenv.cfg", "env/c.py", "own/.cache/d.py")
    commit_all(root)
    make(root, "own/.cache/new.py", ".cache/e.py", "target/CACHEDIR.TAG", "target/f.py")
    async with opened(root) as project:
        assert await project.files() == {"a.py", "own/.cache/d.py", "own/.cache/new.py"}


@KINDS
async def test_submodules_and_nested_repositories_have_their_own_rules(root, kind):
    for name in ("vendor/module", "nested", "vendor/clone"):
        make(root / name, "lib/tracked.py")
        commit_all(root / name)
        write_files(root / name, {".gitignore": "lib/", "lib/built.py": "", "new.py": ""})
    git(root, "init")
    git(root, "submodule", "add", "./vendor/module", "vendor/module")
    git(root, "submodule", "absorbgitdirs")
    write_files(root, {".gitignore": "vendor/\nnew.py"})
    make(root / "vendor", *MANY)
    expected = {f"{name}/{file}" for name in ("vendor/module", "nested") for file in ("lib/tracked.py", "new.py")}
    async with opened(root, kind) as project:
        assert await project.sources() == expected
        git(root / "vendor/module", "add", "-f", "lib/built.py")
        expected.add("vendor/module/lib/built.py")
        assert await project.sources() == expected
        shutil.rmtree(root / "nested/.git")
        outer = {name for name in expected if name.startswith("vendor")}
        assert await project.sources() == outer
        git(root / "nested", "init")
        assert await project.sources() == outer | {"nested/new.py"}


@KINDS
async def test_files_behind_a_link_are_judged_where_they_lie(root, kind):
    other = root.parent / "other"
    make(other, "package/lib/a.py")
    commit_all(other)
    write_files(other, {".gitignore": "lib/", "package/lib/built.py": ""})
    write_files(root.parent / "plain", {".gitignore": "c.py", "b.py": "", "c.py": ""})
    write_files(root, {".gitignore": "data/\nhidden"})
    for name, target in {"one": "other/package", "two": "plain", "data": "plain", "hidden": "plain"}.items():
        (root / name).symlink_to(f"../{target}")
    git(root, "init")
    async with opened(root, kind) as project:
        assert await project.sources() == {"one/lib/a.py", "two/b.py"}
        git(other, "add", "-f", "package")
        git(root, "add", "-f", "hidden")
        assert await project.sources() == {"one/lib/a.py", "one/lib/built.py", "two/b.py", "hidden/b.py"}


@pytest.mark.parametrize("rules", ["work/", "*", "*\n!*/", "work/app/*"])
async def test_a_repository_that_ignores_the_whole_root_hides_nothing(root, rules):
    write_files(root, {".gitignore": rules, "work/app/.gitignore": "out/"})
    make(root / "work/app", "a.py", "sub/b.py", "out/c.py")
    git(root, "init")
    git(root, "add", "-f", "work/app/.gitignore")
    async with opened(root / "work/app") as project:
        assert await project.sources() == {"a.py", "sub/b.py"}
        assert await project.tree.doubts() == []


@pytest.mark.parametrize("mode", [["--cone"], ["--cone", "--sparse-index"], ["--no-cone"]])
async def test_what_a_sparse_checkout_leaves_out_is_missing(root, mode):
    make(root, "app/here/a.py", "app/here/deleted.py", "app/away/b.py", "app/away/node_modules/c.py", "other/d.py")
    write_files(root, {".gitignore": "built.py"})
    commit_all(root)
    async with opened(root / "app") as project:
        assert await project.tree.missing(bool) == []
        git(root, "sparse-checkout", "set", *mode, "app/here")
        (root / "app/here/deleted.py").unlink()
        make(root, "app/here/built.py")
        assert await project.tree.missing(bool) == [f"{root}/app/away/b.py"]
        assert await project.tree.missing(lambda name: name != "b.py") == []
        assert await project.sources() == {"here/a.py"}
        make(root, "app/away/b.py")
        assert await project.tree.missing(bool) == []


def put_git_on_path(root, monkeypatch, before):
    write_files(root.parent, {"bin/git": f'#!/bin/sh\n{before}\nexec {program("git")} "$@"\n'})
    (root.parent / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root.parent}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize("fault", ["absent", "refuses", "dies", "hangs", "index"])
async def test_where_git_does_not_answer_that_is_said(root, fault, monkeypatch):
    make(root, "a.py", "lib/b.py")
    commit_all(root)
    write_files(root, {".gitignore": "lib/\nout/", "out/c.py": ""})
    match fault:
        case "absent":
            monkeypatch.setenv("PATH", str(root))
        case "refuses":
            put_git_on_path(root, monkeypatch, "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
        case "index":
            write_files(root, {".git/index": "damaged"})
        case _:
            monkeypatch.setattr("gateway.runtime.git._TIMEOUT_SECONDS", 1)
            ending = "exit 1" if fault == "dies" else "exec sleep 60"
            put_git_on_path(root, monkeypatch, f'case "$*" in *check-ignore*) {ending};; esac')
    async with opened(root) as project:
        assert await project.sources() - {"lib/b.py"} == {"a.py"}
        [doubt] = await project.tree.doubts()
        assert {"absent": "cannot run git", "refuses": "dubious ownership"}.get(fault, "git") in doubt
        if fault == "refuses":
            git(root, "config", "--global", "safe.directory", root)
        elif fault == "index":
            (root / ".git/index").unlink()
            git(root, "reset")
        else:
            return
        assert await project.sources() == {"a.py", "lib/b.py"}
        assert await project.tree.doubts() == []


async def test_git_only_reads_and_only_this_repository(root, monkeypatch):
    make(root, "lib/a.py")
    commit_all(root)
    write_files(root, {".gitignore": "lib/", "monitor": f"#!/bin/sh\ntouch {root}/ran"})
    (root / "monitor").chmod(0o755)
    git(root, "config", "core.fsmonitor", root / "monitor")
    before = {path: path.stat().st_mtime_ns for path in root.glob(".git/**/*")}
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS"):
        monkeypatch.setenv(name, "1")
    async with opened(root) as project:
        assert await project.files() == {".gitignore", "monitor", "lib/a.py"}
    assert {path: path.stat().st_mtime_ns for path in root.glob(".git/**/*")} == before


@LINUX
async def test_git_runs_only_for_what_is_new(root, git_runs):
    write_files(root, {".gitignore": "*.log"})
    commit_all(root)
    async with opened(root) as project:
        git_runs.clear()
        make(root, "a.py", "b.log", *(new := [f"new/{number // 800}/{'long' * 40}{number}" for number in range(900)]))
        assert await project.files() == {".gitignore", "a.py", *new}
        assert len(git_runs) == 1
        make(root, "a.py", "b.log", "saved")
        (root / "saved").replace(root / new[0])
        (root / new[1]).unlink()
        await project.files()
        assert len(git_runs) == 1
        await project.changes()
        project.reads.clear()
        git(root, "add", "a.py")
        await project.files()
        assert len(project.reads) <= 1
        git(root, "config", "user.name", "another")
        assert await project.changes() == {}


@LINUX
async def test_a_folder_that_ignores_itself_is_cheap(root, git_runs):
    make(root, "a.py", "b.py")
    commit_all(root)
    async with opened(root) as project:
        git_runs.clear()
        project.reads.clear()
        stage = root / ".gateway-1"
        for name, text in {".gitignore": "*\n", "a.py": "new"}.items():
            write_files(stage, {name: text})
            assert await project.files() == {"a.py", "b.py"}
        (stage / "a.py").replace(root / "a.py")
        shutil.rmtree(stage)
        assert await project.files() == {"a.py", "b.py"}
        assert (len(git_runs), set(project.reads)) == (1, {b"*\n", b"new"})
        assert "b.py" not in await project.changes()


@KINDS
async def test_a_large_folder_may_stop_ignoring_itself(root, kind):
    write_files(root, {"build/.gitignore": "# By a build tool\n*\n"})
    make(root / "build", "a.py", *MANY)
    git(root, "init")
    async with opened(root, kind) as project:
        assert await project.tree.paths(bool) == []
        write_files(root, {"build/.gitignore": "*\n!a.py"})
        assert await project.files() == {"build/a.py"}


async def test_a_listener_can_tell_whether_a_deleted_file_was_ignored(root):
    write_files(root, {".gitignore": "*.log", "a.log": "", "b.py": ""})
    git(root, "init")
    verdicts = {}
    async with opened(root) as project:

        def note(changes):
            verdicts.update({p.name: project.tree.ignores(p) for p in changes if changes[p] is Change.DELETED})

        with project.tree.listen(note):
            for name in ("a.log", "b.py"):
                (root / name).unlink()
            await project.tree.settle()
    assert verdicts == {"a.log": True, "b.py": False}


@KINDS
async def test_the_verdict_on_a_folder_does_not_pass_to_a_file_of_its_name(root, kind):
    make(root, "lib")
    git(root, "init")
    async with opened(root, kind) as project:
        (root / "lib").unlink()
        write_files(root, {".gitignore": "lib/", "lib/a.py": ""})
        assert await project.files() == {".gitignore"}
        shutil.rmtree(root / "lib")
        make(root, "lib")
        assert await project.files() == {".gitignore", "lib"}
