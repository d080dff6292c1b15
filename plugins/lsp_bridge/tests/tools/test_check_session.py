"""`gateway hook`, from an agent's event on stdin to the reply, with a real daemon and a real server."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gateway.testing import write_files
from tests.daemon.serving import configure, eventually
from tests.support import GATEWAY, cli, commit_all, git

SHOP = 'def total() -> int:\n    return 0\n\n\nold: int = "wrong from the start"\n'
BROKEN = SHOP.replace("total()", "total(items: list[int])")
VIEW = "from shop import total\n\nprint(total())\n"
ERROR = (
    "view.py:3:7: error: No argument provided for required parameter `items` of function `total` [ty missing-argument]"
)
TOLD = f"gateway: 1 new error since this session began:\n{ERROR}"
HELD = TOLD.replace(":\n", ". Mend what you caused before you stop, or say why it stays:\n")
BLOCK = {"decision": "block", "reason": HELD}


@pytest.fixture
def shop(isolated, tmp_path, monkeypatch):
    write_files(root := tmp_path / "shop", {"pyproject.toml": "", "shop.py": SHOP, "view.py": VIEW})
    commit_all(root)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield root
    cli("stop")


def hook(event, *options, **more):
    run = cli("hook", *(options or ["--server", "ty"]), input=json.dumps(event), cwd="/", **more)
    assert run.returncode == 0
    return json.loads(run.stdout) if run.stdout else None


class Agent:
    def __init__(self, folder, session="a", *options, start=True, **more):
        self.folder, self._session, self._options, self._more = folder, session, options, more
        assert not start or self.send("SessionStart") is None

    def send(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self._session, "cwd": str(self.folder), **fields}
        return hook(event, *self._options, **self._more)

    def step(self, **files):
        """What the model is told after it has written these modules. A busy machine's lateness is waited out."""
        write_files(self.folder, {f"{name}.py": text for name, text in files.items()})
        told = self.told()
        return eventually(self.told) if told and "is not done" in told else told

    def told(self):
        reply = self.send("PostToolUse")
        return reply and reply["hookSpecificOutput"]["additionalContext"]


def test_a_broken_importer_is_told_once_and_holds_the_agent_back_once(shop):
    agent = Agent(shop)
    assert agent.told() is None
    assert agent.step(shop=BROKEN) == TOLD
    assert agent.told() is None
    assert agent.send("Stop", stop_hook_active=True) is None
    assert agent.send("Stop", stop_hook_active=False) == BLOCK
    assert agent.send("Stop", stop_hook_active=False) is None
    write_files(shop, {"view.py": VIEW.replace("total()", "total([])")})
    assert agent.send("Stop") is None
    assert agent.step(view=VIEW) == TOLD
    assert agent.send("Stop") == BLOCK


def test_a_problem_is_not_told_again_when_its_line_moves_or_the_agent_commits(shop):
    agent = Agent(shop)
    assert agent.step(shop=BROKEN.replace("\n", "\r\n").encode()) == TOLD
    commit_all(shop)
    assert agent.step(view=f"# Shown.\n{VIEW}") is None
    assert agent.send("SessionStart", source="compact") is None
    assert agent.send("Stop")["reason"] == HELD.replace("view.py:3", "view.py:4")


@pytest.mark.parametrize("in_git", [True, False])
def test_the_users_unfinished_work_is_not_blamed_on_the_agent(shop, in_git):
    if not in_git:
        (shop / ".git").rename(shop.with_name("elsewhere"))
    write_files(shop, {"view.py": f"{VIEW}mine: int = ''\n", "draft.py": "import shop\nshop.nothing\n"})
    agent = Agent(shop)
    assert agent.step(shop=BROKEN) == TOLD
    assert agent.send("Stop") == BLOCK
    assert agent.send("SessionStart", source="resume") is None
    assert (agent.step(shop=f"{BROKEN}\n"), agent.send("Stop")) == (None, None)


def test_each_session_has_its_own_baseline_and_memory(shop):
    first, second = Agent(shop, "a"), Agent(shop, "b")
    assert first.step(shop=BROKEN) == TOLD
    late = Agent(shop, "c")
    assert [second.step(), late.step(), late.send("Stop"), first.send("Stop")] == [TOLD, None, None, BLOCK]


def test_a_hook_that_an_editor_runs_twice_tells_and_holds_once(shop):
    agent = Agent(shop, start=False)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(agent.send, ["SessionStart"] * 2)) == [None, None]
        assert agent.send("Stop") is None
        write_files(shop, {"shop.py": BROKEN})
        assert json.dumps(list(pool.map(agent.send, ["PostToolUse"] * 2))).count("view.py:3") == 1
        assert list(filter(None, pool.map(agent.send, ["Stop"] * 2))) == [BLOCK]


@pytest.mark.parametrize("place", [".claude/worktrees/task", "../beside"])
def test_a_worktree_is_checked_though_the_variable_names_the_main_checkout(shop, place):
    env = os.environ | {"CLAUDE_PROJECT_DIR": str(shop)}
    agent = Agent(shop, env=env)
    git(shop, "worktree", "add", "-q", place)
    agent.folder = (shop / place).resolve()
    assert agent.step(shop=BROKEN) == TOLD.replace("this session began", "HEAD")
    (below := agent.folder / "below").mkdir()
    assert cli("call", "get_diagnostics", "--server", "ty", cwd=below, env=env).stdout.startswith(f"{ERROR} (new)\n")
    agent.folder = shop
    assert agent.send("Stop") is None


def test_a_shell_that_changes_to_a_folder_below_stays_in_the_project(shop):
    agent = Agent(shop)
    write_files(shop, {"shop.py": BROKEN, "docs/notes.txt": ""})
    agent.folder = shop / "docs"
    assert agent.step() == TOLD


@pytest.mark.parametrize("event", ["a new daemon", "a new daemon without git", "new server settings"])
def test_a_session_keeps_its_baseline_and_memory_though_the_agent_has_committed(shop, event):
    if event.endswith("without git"):
        (shop / ".git").rename(shop.with_name("elsewhere"))
    write_files(shop, {"view.py": f"{VIEW}mine: int = ''\n", "docs/notes.txt": ""})
    agent = Agent(shop)
    assert "early.py:1" in agent.step(early="early: int = ''\n")
    write_files(shop, {"shop.py": BROKEN})
    if not event.endswith("without git"):
        commit_all(shop)
    configure("[servers.ty]\nenv.ONE = 'more'") if event.endswith("settings") else cli("stop")
    agent.folder = shop / "docs"
    assert agent.step() == TOLD
    assert agent.send("Stop")["reason"].startswith("gateway: 2 new errors since this session began. Mend")


def test_with_a_damaged_record_the_baseline_is_head_and_that_is_said(shop):
    write_files(shop, {"draft.py": "unfinished = 1\n"})
    agent = Agent(shop)
    cli("stop")
    (saved,) = Path(os.environ["GATEWAY_HOME"]).glob("plugins/lsp_bridge/sessions/*/*/baseline")
    saved.write_bytes(saved.read_bytes()[:-1])
    write_files(shop, {"shop.py": BROKEN})
    assert agent.send("Stop")["reason"] == HELD.replace("this session began", "HEAD")
    os.utime(saved.parent.parent, (0, 0))
    Agent(shop, "the next day")
    assert not saved.parent.parent.exists()


def test_without_git_a_missed_start_is_said(shop):
    (shop / ".git").rename(shop.with_name("elsewhere"))
    agent = Agent(shop, start=False)
    assert agent.step().startswith("gateway: incomplete: edits before now are unchecked")
    assert agent.step(shop=BROKEN) == TOLD.replace("this session began", "the first check")


def test_a_deleted_module_breaks_its_importer(shop):
    agent = Agent(shop)
    (shop / "shop.py").unlink()
    heading, problem = agent.step().splitlines()
    assert heading == "gateway: 1 new error since this session began:"
    assert problem.startswith("view.py:1:6: error: Cannot resolve imported module `shop`")


def test_an_edit_that_the_server_skips_does_not_pass_for_clean(shop):
    write_files(shop, {"pyproject.toml": '[tool.ty.src]\nexclude = ["left.py"]\n'})
    agent = Agent(shop)
    assert agent.step(left="a: int = ''\n").startswith("gateway: incomplete: ty skips left.py")
    assert agent.step(left="b: int = ''\n") is None


def test_many_problems_take_a_few_lines(shop):
    lines = Agent(shop).step(many="".join(f"v{number}: int = ''\n" for number in range(40))).splitlines()
    assert (lines[0], len(lines)) == ("gateway: 40 new errors since this session began:", 12)
    assert lines[-1] == "(and 30 more; get_diagnostics lists them)"


def test_each_agent_gets_its_own_form_of_reply(shop):
    def nested(name):
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": TOLD}}

    usual, cursor = {"cwd": str(shop)}, {"workspace_roots": [str(shop)], "cwd": "/"}
    for_vs_code = BLOCK | {"hookSpecificOutput": {"hookEventName": "Stop", **BLOCK}}
    agents = [
        ("hook_event_name session_id SessionStart PostToolBatch Stop", usual, nested("PostToolBatch"), BLOCK),
        ("hook_event_name session_id SessionStart PostToolUseFailure Stop", usual, nested("PostToolUseFailure"), BLOCK),
        ("hook_event_name session_id SessionStart AfterTool AfterAgent", usual, nested("AfterTool"), BLOCK),
        ("hookEventName sessionId SessionStart PostToolUse Stop", usual, nested("PostToolUse"), for_vs_code),
        (
            "hook_event_name conversation_id sessionStart postToolUse stop",
            cursor,
            {"additional_context": TOLD},
            {"followup_message": HELD},
        ),
    ]

    def send(moment):
        split = [(words, words.split(), fields) for words, fields, *_ in agents]
        return [hook({names[0]: names[2 + moment], names[1]: id, **fields}) for id, names, fields in split]

    assert send(0) == [None] * len(agents)
    assert Agent(shop).step(shop=BROKEN) == TOLD
    assert send(1) == [each[2] for each in agents]
    for unheld in {"loop_count": 1}, {"status": "aborted"}:
        assert hook({"hook_event_name": "stop", "conversation_id": agents[-1][0], **cursor, **unheld}) is None
    assert send(2) == [each[3] for each in agents]


def test_what_is_not_ready_in_time_is_said_once_and_comes_later(shop, tmp_path):
    gated = f"until [ -e {tmp_path}/open ]; do sleep 0.05; done; exec ty server"
    configure(f"[servers.ty]\ncommand = {json.dumps(['sh', '-c', gated])}\n")
    agent = Agent(shop)
    write_files(shop, {"shop.py": BROKEN})
    assert agent.told() == (
        "gateway: incomplete: the check is not done, so silence does not mean that all is well."
        " What it finds comes with a later step"
    )
    assert agent.told() is None
    (tmp_path / "open").touch()
    assert eventually(agent.told).endswith(f":\n{ERROR}")
    assert agent.send("Stop") == BLOCK


def test_a_missing_server_is_told_once(shop):
    configure('[servers.gopls]\ncommand = ["no-such-gopls"]\n')
    agent = Agent(shop, "a", "--log-level", "error")
    write_files(shop, {"main.go": "package main\n"})
    assert agent.step().startswith("gateway: incomplete: 1 file unchecked: no-such-gopls was not found")
    write_files(shop, {"more.go": "package main\n"})
    assert (agent.told(), agent.send("Stop")) == (None, None)


@pytest.mark.parametrize(
    ("options", "config", "words"),
    [
        ("--sever ty", "", "`gateway hook --sever ty` has a wrong option"),
        ("--server tyy", "", "tyy"),
        ("--server ty", "deadline = 'soon'", "the daemon cannot start"),
        ("--server ty", "plugins = []", "the daemon has no lsp_bridge"),
    ],
)
def test_a_lasting_cause_is_told_once_to_each_session(shop, options, config, words):
    configure(config)
    first, second = (Agent(shop, name, *options.split(), start=False) for name in "ab")
    told = first.send("SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert told.startswith("gateway could not check the code: ") and words in told
    assert (first.told(), first.send("Stop"), second.send("Stop")) == (None, None, {"systemMessage": told})


@pytest.mark.parametrize(
    "data",
    [b"not json", b"", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"hook_event_name": 1}', b'{"hook_event_name": "Other"}'],
    ids=lambda data: ascii(data[:24]),
)
def test_input_that_is_no_event_of_ours_fails_nothing(data):
    run = subprocess.run([GATEWAY, "hook"], input=data, capture_output=True)
    assert (run.returncode, run.stdout, b"Traceback" in run.stderr) == (0, b"", False)
    assert os.listdir(os.environ["GATEWAY_HOME"]).count("socket") == 0


def test_a_stdin_that_never_ends_does_not_stall_the_agent():
    with subprocess.Popen([GATEWAY, "hook"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert (process.wait(60), process.stderr.read()) == (0, b"gateway hook: no event came on stdin\n")
