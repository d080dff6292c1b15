"""A real editor and several agents on one real server, each through its forwarder."""

import contextlib

from tests.daemon.serving import Daemon
from tests.editors.neovim import Neovim
from tests.editors.samples import PYTHON
from tests.editors.sharing import Agent, running_servers
from tests.support import GATEWAY


def test_neovim_and_three_agents_share_one_pyright(tmp_path):
    PYTHON.write(tmp_path)
    with Daemon("--socket"), contextlib.ExitStack() as stack:
        agents = [stack.enter_context(Agent(PYTHON, tmp_path)) for _ in range(3)]
        assert agents[0].call("get_diagnostics", file_path="main.py").startswith("no ")

        with Neovim(PYTHON, tmp_path, [GATEWAY, "lsp", "pyright"], None) as editor:
            editor.type_below(3, PYTHON.typed)
            editor.until(lambda: PYTHON.too_many in editor.problems())
            for agent in agents:
                note, problem, _ = agent.call("get_diagnostics", file_path="main.py").splitlines()
                assert note == "note: this uses an editor's unsaved text of main.py"
                assert problem.startswith(f"main.py:4:29: error: {PYTHON.too_many}")
            assert (tmp_path / "main.py").read_text() == PYTHON.files["main.py"]
            ((server, editors),) = running_servers().items()
            assert editors == 1

            agents[1].call("edit_symbol", symbol="total", action="replace", text=PYTHON.changed)
            editor.until(lambda: PYTHON.too_few in (problems := editor.problems()) and PYTHON.too_many not in problems)
            assert f"main.py:3:17: error: {PYTHON.too_few}" in agents[2].call("get_diagnostics", file_path="main.py")

        # Neovim has gone without saving.
        editor.until(lambda: "main.py:4" not in agents[0].call("get_diagnostics", file_path="main.py"))
        assert running_servers() == {server: 0}
