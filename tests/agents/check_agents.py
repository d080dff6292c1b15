"""What real agents put before their model. `make check-agents` runs this; `make test` does not collect it."""

import contextlib
import os
import re

import pytest

from gateway.testing import write_files
from tests.agents.drivers import DRIVERS
from tests.agents.model import Model
from tests.support import cli, commit_all

CHOSEN = os.environ.get("AGENTS", " ".join(DRIVERS)).split()
PROJECT = {
    "pyproject.toml": '[project]\nname = "sample"\nversion = "1"\n',
    "shop.py": 'def total() -> int:\n    return 0\n\n\nold: int = "wrong from the start"\n',
    "view.py": "from shop import total\n\nprint(total())\n",
}
FROM_THE_HOOK = re.compile(r"gateway: (?:\d+ new|incomplete)|gateway could not")


@contextlib.contextmanager
def driving(name, tmp_path):
    write_files(root := tmp_path / "project", PROJECT)
    commit_all(root)
    write_files(root, {"draft.py": "unfinished: int = 'the user is still at it'\n"})
    (home := tmp_path / "home").mkdir()
    with Model(DRIVERS[name].dialect) as model:
        try:
            yield DRIVERS[name](root, home, model.url), model
        finally:
            cli("stop")
            stray = cli("stop", env=os.environ | {"GATEWAY_HOME": "", "HOME": str(home)}).stdout
            for turn, body in enumerate(model.requests):
                (tmp_path / f"request-{turn}.json").write_text(body)
    assert stray == "no daemon is running\n", "the agent has started a gateway without GATEWAY_HOME"


def breaks_an_importer(agent, model, *more, shown_by=0):
    """Run a session with a clean edit and two that are not. Returns the requests that follow `more`.

    The tools must be in the request of the index `shown_by`.
    """
    model.calls = [
        agent.read("shop.py"),
        agent.edit("shop.py", "    return 0", "    return 1"),
        agent.edit("shop.py", "def total() -> int:", "def total(items: list[int]) -> int:"),
        agent.shell("cp draft.py copied.py && false"),
        *more,
    ]
    said = agent.work()
    assert len(model.requests) == len(model.calls) + 1 + agent.holds, said
    _, _, after_clean, after_break, after_failure, *rest = model.requests

    for tool in ("find_references", "find_definition", "get_diagnostics"):
        assert agent.prefix + tool in model.requests[shown_by]
    assert "return 1" in (agent.root / "shop.py").read_text()
    assert FROM_THE_HOOK.findall(after_clean) == []
    assert (after_break.count("view.py:3:7: error"), len(FROM_THE_HOOK.findall(after_break))) == (1, 1)
    assert (after_failure.count("view.py:3:7: error"), after_failure.count("copied.py:1:19: error")) == (1, 1)
    last = model.requests[-1]
    reminders = last.count("2 new errors since this session began. Mend")  # Claude Code passes one on twice.
    assert (bool(reminders), last.count("view.py:3:7: error")) == (agent.holds, 1 + reminders)
    assert "shop.py:5:" not in last and "draft.py:1:" not in last
    return rest


@pytest.mark.parametrize("name", CHOSEN)
def test_an_agent_that_setup_has_connected_is_told_what_it_broke(name, tmp_path):
    with driving(name, tmp_path) as (agent, model):
        agent.set_up()
        finding = (agent.prefix + "find_references", {"symbol": "total"})
        renaming = (agent.prefix + "rename_symbol", {"symbol": "old", "new_name": "older"})
        after_finding, *_ = breaks_an_importer(agent, model, finding, renaming)
        assert "3 references in 2 files" in after_finding
        assert ("older" in (agent.root / "shop.py").read_text()) != agent.asks_before_writes
        assert len(re.findall(r"(?m)^  ty in ", cli("status").stdout)) == 1, "the hook and the tools share one server"


@pytest.mark.parametrize("name", [name for name in CHOSEN if hasattr(DRIVERS[name], "install")])
def test_so_is_one_that_has_installed_this_repository(name, tmp_path):
    with driving(name, tmp_path) as (agent, model):
        agent.install()
        breaks_an_importer(agent, model, shown_by=-1 if name == "codex" else 0)


@pytest.mark.skipif("codex" not in CHOSEN, reason="it is about Codex")
def test_codex_passes_the_environment_on_and_its_sandbox_does_not_stop_a_call(tmp_path):
    with driving("codex", tmp_path) as (agent, model):
        write_files(agent.root, {"uses.py": "from library import elsewhere\n"})
        write_files(tmp_path, {"libraries/library.py": "elsewhere = 1\n"})
        agent.env["PYTHONPATH"] = str(tmp_path / "libraries")
        agent.set_up()
        model.calls = [
            (agent.prefix + "find_definition", {"file_path": "uses.py", "line": 1, "column": 21}),
            agent.shell("gateway call find_references symbol=total --server ty"),
        ]
        agent.work()
        assert "library.py:1:1: elsewhere = 1" in model.requests[1]
        assert "3 references in 2 files" in model.requests[2]
