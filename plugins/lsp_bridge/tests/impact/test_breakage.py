"""Old and new problems, against a commit and against a snapshot of the working tree."""

import contextlib
import sys

import pytest
import trio

from gateway.testing import write_files
from gateway_lsp_bridge.impact.baseline import Baseline
from gateway_lsp_bridge.impact.breakage import Breakage
from plugins.lsp_bridge.tests.projects import PY, PY_CHANGED, PYTHON, change, new, nothing_new, project, settings, shop
from plugins.lsp_bridge.tests.toolchains import repository
from tests.support import commit_all, git

OLD = "old: int = ''\n"
FILES = {"lib.py": PY, "use.py": f"from lib import f\nf(1)\n{OLD}"}


@contextlib.contextmanager
def lease(agent):
    with agent._gateway.host("test", agent._nursery).lease() as workspace:
        yield workspace


async def snapshot(agent):
    with lease(agent) as workspace:
        return Breakage(await Baseline.of_tree(workspace, workspace.root))


async def added(agent, breakage):
    with lease(agent) as workspace:
        verdict = await breakage.check(workspace)
        assert verdict.is_final and not verdict.caveats and all(each.is_sure for each in verdict.new)
        return {f"{workspace.name(each.problem.path)}:{each.problem.line}": each.identity for each in verdict.new}


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("prepared", [True, False])
async def test_unfinished_work_is_part_of_a_snapshot(tmp_path, in_git, prepared):
    async with shop(tmp_path, files=FILES) if in_git else project(tmp_path, FILES) as agent:
        write_files(tmp_path, {"use.py": FILES["use.py"] + "f('half done')\nf()\n", "draft.py": "import use\n" + OLD})
        breakage = await snapshot(agent)
        if prepared:
            with lease(agent) as workspace:
                assert await breakage.prepare(workspace)
        assert await added(agent, breakage) == {}
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        (identity,) = (first := await added(agent, breakage)).values()
        assert first.keys() == {"use.py:2"}
        change(tmp_path, {"use.py": None, "moved.py": "\n" + (tmp_path / "use.py").read_text().join(["\n", ""])})
        found = await added(agent, breakage)
        assert found.keys() == {"moved.py:3", "draft.py:1"} and found["moved.py:3"] == identity


async def test_a_snapshot_writes_nothing_to_git(tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / ".git").rglob("*")}

    async with shop(tmp_path, files=FILES) as agent:
        write_files(tmp_path, {"draft.py": OLD})
        before, breakage = state(), await snapshot(agent)
        (tmp_path / "lib.py").unlink()
        assert (await added(agent, breakage)).keys() == {"use.py:1"}
        assert state() == before


async def test_a_check_that_runs_out_of_time_is_not_clean_and_the_next_ends_it(tmp_path):
    async with shop(tmp_path, "pyright", FILES) as agent:
        breakage = await snapshot(agent)
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        with lease(agent) as workspace:
            verdict = await breakage.check(workspace, until=trio.current_time())
            assert verdict.caveats and not verdict.is_final and not workspace.caveats
        assert (await added(agent, breakage)).keys() == {"use.py:2"}


async def test_a_check_after_no_change_runs_no_program_and_asks_no_server(tmp_path, monkeypatch):
    async with shop(tmp_path, files=FILES | {".gitignore": "*.log"}) as agent:
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        answer = await agent.call("get_diagnostics")
        monkeypatch.setattr(trio.lowlevel, "open_process", None)
        monkeypatch.setattr(agent._gateway.pool.instances[0].connection.peer, "ask", None)
        write_files(tmp_path, {"run.log": "more"})
        assert await agent.call("get_diagnostics") == answer
        monkeypatch.undo()


CHANGES = {
    "a moved file": ({"use.py": None, "pkg/user.py": FILES["use.py"]}, set()),
    "code that moves to another file": ({"use.py": "from lib import f\nf(1)\n", "lib.py": PY + OLD}, set()),
    "an edited line": ({"use.py": "from lib import f\nf(1)\nold: int = ''  # why\n"}, set()),
    "its like above it": ({"use.py": OLD + FILES["use.py"]}, {"use.py:1"}),
    "a deleted file": ({"lib.py": None}, {"use.py:1"}),
    "a setting": ({"ty.toml": "", "pyrightconfig.json": "{}", "lib.py": PY_CHANGED}, {"use.py:2"}),
}


@PYTHON
@pytest.mark.parametrize("case", CHANGES)
async def test_the_first_answer_tells_new_from_old(tmp_path, server, case):
    files, expected = CHANGES[case]
    async with shop(tmp_path, server, FILES) as agent:
        change(tmp_path, files)
        answer = await agent.call("get_diagnostics", severity="error")
        assert new(answer) == expected and answer.endswith("; 1 older problem (all=true lists them)"), answer
        assert await agent.call("get_diagnostics", severity="error") == answer
        whole = await agent.call("get_diagnostics", severity="error", all=True)
        assert new(whole) == expected and whole.count(": error: ") == len(expected) + 1


@PYTHON
async def test_an_editable_install_does_not_lead_from_the_baseline_back_to_today(tmp_path, server):
    await trio.run_process([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"])
    write_files(next(tmp_path.glob(".venv/lib/*/site-packages")), {"lib.pth": f"{tmp_path}/packages/one\n"})
    files = {".gitignore": ".venv", "packages/one/lib.py": PY, "packages/one/more.py": "", "use.py": FILES["use.py"]}
    async with shop(tmp_path, server, files) as agent:
        change(tmp_path, {"packages/one/lib.py": None})
        answer = await agent.call("get_diagnostics")
    assert new(answer) == {"use.py:1"} and "1 older problem" in answer


async def test_nor_does_the_link_to_a_package_of_the_workspace(tmp_path):
    files = {".gitignore": "node_modules", "tsconfig.json": settings(), "one/index.ts": "export * from './f';\n"}
    files |= {"one/f.ts": "export const f = 1;\n", "use.ts": "import { f } from '@our/one';\nconst old: 1 = 2;\n"}
    (tmp_path / "node_modules/@our").mkdir(parents=True)
    (tmp_path / "node_modules/@our/one").symlink_to("../../one")
    async with shop(tmp_path, "typescript", files) as agent:
        change(tmp_path, {"one/f.ts": None, "one/index.ts": "export {};\n"})
        answer = await agent.call("get_diagnostics")
    assert new(answer) == {"use.ts:1"} and "1 older problem" in answer


async def test_the_baseline_follows_a_switch_of_branches_but_not_the_commits_after_it(tmp_path):
    async with shop(tmp_path, files=FILES) as agent:
        git(tmp_path, "checkout", "-qb", "theirs")
        write_files(tmp_path, {"theirs.py": OLD})
        commit_all(tmp_path)
        git(tmp_path, "checkout", "-qb", "ours")
        assert await agent.call("get_diagnostics") == nothing_new(0)
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        commit_all(tmp_path)
        git(tmp_path, "pack-refs", "--all")
        assert new(await agent.call("get_diagnostics")) == {"use.py:2"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("asked_before", [True, False])
async def test_a_file_that_git_is_told_not_to_look_at(tmp_path, flag, asked_before):
    async with shop(tmp_path, files=FILES) as agent:
        git(tmp_path, "update-index", flag, "lib.py")
        if asked_before:
            assert await agent.call("get_diagnostics") == nothing_new(0)
        write_files(tmp_path, {"lib.py": PY_CHANGED})
        assert new(await agent.call("get_diagnostics")) == {"use.py:2"}


@pytest.mark.parametrize("asked_before", [True, False])
@pytest.mark.parametrize(("text", "line"), [(PY_CHANGED, 2), (None, 1)])
async def test_an_ignored_module_is_made_anew_or_deleted(tmp_path, asked_before, text, line):
    async with shop(tmp_path, files=FILES | {".gitignore": "lib.py"}) as agent:
        await agent.call("get_diagnostics", **({} if asked_before else {"file_path": "use.py"}))
        change(tmp_path, {"lib.py": text})
        answer = await agent.call("get_diagnostics")
    if asked_before:
        assert new(answer) == {f"use.py:{line}"} and "note:" not in answer
    else:
        assert new(answer) == {f"use.py:{line}", "use.py:3"}
        assert "\nnote: 2 of these may be older: the state before the change to lib.py cannot be checked\n" in answer


async def test_a_generated_rust_module_is_checked_though_another_file_has_its_name(tmp_path):
    made = "fn one() {}\npub fn two() { one() }\n"
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n', "src/own/mod.rs": ""}
    files |= {"src/lib.rs": "pub mod made;\npub mod own;\n", "src/made/mod.rs": made, ".gitignore": "made\ntarget\n"}
    async with shop(tmp_path, "rust-analyzer", files, deadline=200) as agent:
        await agent.call("get_diagnostics")
        write_files(tmp_path, {"src/made/mod.rs": made.replace("fn one", "fn first")})
        assert new(await agent.call("get_diagnostics")) == {"src/made/mod.rs:2"}


async def test_an_old_error_stays_old_when_new_ones_use_up_the_compilers_suggestions(tmp_path):
    files = {"tsconfig.json": "{}", "a.ts": "export const total = 1;\nexport const old = totl;\n"}
    async with repository(tmp_path, files, "typescript") as agent:
        assert "Did you mean 'total'?" in await agent.call("get_diagnostics", file_path="a.ts")
        write_files(tmp_path, {"a.ts": "".join(f"missing{number};\n" for number in range(12)) + files["a.ts"]})
        assert (await agent.call("get_diagnostics")).splitlines()[-1].startswith("12 new errors since HEAD")


async def test_a_failure_of_git_is_one_line(tmp_path):
    async with shop(tmp_path, files=FILES) as agent:
        stranger = await agent.connect(
            root=tmp_path, env={**agent._gateway.client().env, "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
        )
        cause = f"git says: detected dubious ownership in repository at '{tmp_path}'"
        answer = await stranger.result("get_diagnostics", {"since": "main"})
        assert answer.text.endswith(f"cannot compare with main: {cause}") and "\n" not in answer.text
        assert (await stranger.call("get_diagnostics")).endswith(f"in 2 files checked; no baseline, since {cause}")


async def test_a_write_during_a_call_reaches_the_server_before_it_is_asked(tmp_path):
    async with shop(tmp_path, files=FILES) as agent:
        breakage = await snapshot(agent)
        with lease(agent) as workspace:
            await (await workspace.server(tmp_path / "use.py")).diagnostics(tmp_path / "use.py")
            write_files(tmp_path, {"lib.py": PY_CHANGED})
            assert [each.problem.line for each in (await breakage.check(workspace)).new] == [2]


async def test_rustc_judges_the_baseline_in_a_copy(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "target\n*.lock",
    }
    files |= {"src/lib.rs": "mod b;\nfn unused() {}\npub fn g() { b::f(1) }\n", "src/b.rs": "pub fn f(_: u8) {}\n"}
    async with shop(tmp_path, "rust-analyzer", files, deadline=200) as agent:
        write_files(
            tmp_path, {"src/b.rs": "pub fn f(_: u8) { let spare = 1; }\n", "src/lib.rs": "\n" + files["src/lib.rs"]}
        )
        answer = await agent.call("get_diagnostics")
    assert new(answer) == {"src/b.rs:1"} and answer.endswith("; 1 older problem (all=true lists them)")


async def test_a_project_within_the_repository_keeps_its_environment_in_the_copy(tmp_path):
    await trio.run_process([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"])
    write_files(next(tmp_path.glob(".venv/lib/*/site-packages")), {"dep.py": PY_CHANGED})
    files = {".gitignore": ".venv", "app/ty.toml": "", "app/gone.py": "", "app/use.py": "import gone, dep\ndep.f(1)\n"}
    async with shop(tmp_path, files=files) as agent:
        change(tmp_path, {"app/gone.py": None})
        assert new(await agent.call("get_diagnostics")) == {"app/use.py:1"}
