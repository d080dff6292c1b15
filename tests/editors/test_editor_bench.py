"""Real editors, with nobody at the keyboard. EDITORS names those to drive; `make check-editors` names all five.

The first two scenarios report on the editor, whose findings fail nothing. The third tests the gateway: it has
a proxy on both sides, and may add no finding on either.
"""

import json
import os
from pathlib import Path

import pytest

from gateway.testing import write_files
from gateway_conformance.live.server import DONE, MARK
from tests.daemon.serving import Daemon
from tests.editors import steps
from tests.editors.emacs import Eglot, LspMode
from tests.editors.helix import Helix
from tests.editors.neovim import Neovim
from tests.editors.samples import PYTHON, RUST, TYPESCRIPT
from tests.editors.sharing import Agent, running_servers
from tests.editors.traffic import Traffic
from tests.editors.vscode import VsCode
from tests.support import GATEWAY

KINDS = {"neovim": Neovim, "helix": Helix, "eglot": Eglot, "lsp-mode": LspMode, "vscode": VsCode}
pytestmark = pytest.mark.timeout(600)

NOTE = "note: this uses an editor's unsaved text of "


@pytest.fixture(params=os.environ.get("EDITORS", "neovim helix").split())
def session(request, tmp_path):
    """Starts the editor on a sample, with the conformance proxy before a command, or with the conformance server."""

    def start(sample, *server, **options):
        if request.param == "vscode" and sample is TYPESCRIPT:
            pytest.skip("VS Code's built-in TypeScript has commands and code actions of the same names")
        traffic = Traffic(tmp_path, "editor")
        return KINDS[request.param](sample, tmp_path / "project", traffic.command(*server), traffic, **options)

    return start


def finish(editor, scenario):
    """Quit, and leave the findings where `table.py` looks for them."""
    version = editor.version()
    editor.quit()
    findings = editor.traffic.findings()
    if folder := os.environ.get("EDITOR_FINDINGS"):
        server = editor.traffic.response("initialize")["result"].get("serverInfo", {})
        result = {"editor": editor.name, "version": version, "scenario": scenario, "server": server}
        name = f"{editor.name}-{scenario}-{editor.sample.server}.json"
        Path(folder, name).write_text(json.dumps(result | {"findings": findings}))
    return findings


def edit(editor):
    """Type a line with an error, see it reported, and take a code action. Returns the line and what is to be saved."""
    sample = editor.sample
    line = steps.typing(editor, sample.typed)
    steps.showing(editor, sample.too_many)
    if not sample.action:
        return line, [f"{sample.typed}\n"]
    at, title, brought = sample.action
    action_line, column = sample.place(at)
    steps.acting(editor, (action_line + (action_line >= line), column), title)
    return line, [f"{sample.typed}\n", brought]


def added(passed_on, received, side):
    """A side's findings in what the gateway passed on, of kinds that were not in what it received."""
    theirs = {(each["rule"], each.get("method")) for each in received if each["side"] == side}
    return [each for each in passed_on if each["side"] == side and (each["rule"], each.get("method")) not in theirs]


def test_against_the_conformance_server(session, tmp_path):
    write_files(tmp_path / "project", PYTHON.files)
    with session(PYTHON, as_documented=False) as editor:
        traffic = editor.traffic
        editor.until(
            lambda: any(each["params"]["message"] == DONE for each in traffic.sent("server", "window/logMessage"))
        )
        steps.opening(editor)
        steps.looking_up(editor, hover="line 3", completion="conformance", definition=PYTHON.main)
        steps.typing(editor, PYTHON.typed)
        steps.acting(editor, (1, 1), "Try an edit after an emoji")
        steps.saving(editor, f"\n{PYTHON.typed}\n", MARK)
        findings = finish(editor, "server")
    assert [each for each in findings if each["side"] == "server"] == []


def test_through_the_proxy(session, tmp_path):
    RUST.write(tmp_path / "project")
    with session(RUST, *RUST.command) as editor:
        steps.opening(editor)
        steps.looking_up(editor, hover="pub fn total", completion="total", definition=RUST.other)
        steps.saving(editor, *edit(editor)[1])
        finish(editor, "proxy")


@pytest.mark.parametrize("sample", [RUST, PYTHON, TYPESCRIPT], ids=lambda sample: sample.server)
def test_through_the_gateway_beside_an_agent(session, tmp_path, sample):
    root, behind = tmp_path / "project", Traffic(tmp_path, "server")
    sample.write(root)
    config = f"servers.{sample.server}.command = {json.dumps(behind.command(*sample.command))}"
    Path(os.environ["GATEWAY_HOME"], "gateway.toml").write_text(config)
    with Daemon("--socket") as daemon, Agent(sample, root) as agent:

        def problems():
            return agent.call("get_diagnostics", file_path=sample.main)

        with session(sample, GATEWAY, "lsp", sample.server) as editor:
            steps.opening(editor)
            assert agent.call("find_references", symbol="total").endswith("2 references in 2 files")
            (server,) = running_servers()
            steps.looking_up(editor, hover="total", completion="total", definition=sample.other)

            # The agent sees what is typed, and may not write over it.
            line, texts = edit(editor)
            assert (said := problems()).startswith(NOTE + sample.main) and sample.too_many in said
            assert f"{sample.main}:{line}:" in said
            assert "unsaved changes" in agent.call("rename_symbol", symbol="total", new_name="summed")
            steps.saving(editor, *texts)
            assert NOTE not in (said := problems()) and sample.too_many in said

            # The editor sees what the agent writes, though not what it only tries.
            mark = editor.traffic.mark()
            tried = agent.call("check_edit", file_path=sample.main, old_text="total(1, 2)", new_text='total("a")')
            assert sample.mistyped in tried
            write_files(root, {sample.other: sample.changed})
            editor.until(lambda: sample.too_few in editor.problems())
            assert sample.mistyped not in json.dumps(editor.traffic.entries()[mark:])

            # The agent rewrites the open file; the editor reloads it, and the user types on.
            assert "3 edits in 2 files" in agent.call("rename_symbol", symbol="total", new_name="summed")
            editor.reload()
            steps.typing(editor, typed := sample.typed.replace("more", "last").replace("total", "summed"))
            editor.until(lambda: typed in agent.call("find_references", symbol="summed"))
            found = agent.call("find_references", symbol="summed")  # What cargo has put in `target` counts as text.
            assert "\n4 references in 2 files" in found and "possible" not in found
            steps.saving(editor, f"{typed}\n")
            findings = finish(editor, "gateway")

        assert NOTE not in (said := problems()) and sample.too_few in said
        assert running_servers() == {server: 0}
        end = behind.mark()
    assert "Traceback" not in daemon.last_words
    beyond = [each for each in behind.findings() if each["line"] <= end]
    ours = added(findings, beyond, "server") + added(beyond, findings, "client")
    assert not ours, json.dumps(ours, indent=1)
