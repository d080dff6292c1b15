"""The table of scenarios of `gateway doctor --server`, run against each real server as `gateway install` brings it."""

import os
import shutil

import pytest

from gateway.cli.doctor.scenarios import play
from gateway.languages.catalogue import catalogue
from gateway.languages.samples import samples
from gateway.testing import open_gateway
from plugins.lsp_bridge.tests.server_cases import CASES, chosen, record, recorded
from plugins.lsp_bridge.tests.toolchains import install
from tests.support import TOOLS, installed


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", chosen())
async def test_a_server_gives_no_wrong_answer_and_declines_only_what_the_docs_say(name, tmp_path, monkeypatch):
    case = CASES[name]
    server = catalogue().servers[case.server]
    if name in ("tsc", "vue") or not shutil.which(server.command[0]):  # Those two share a program's name with others.
        installed(f"data/servers/{server.name}")
    monkeypatch.setenv("GATEWAY_DATA", str(TOOLS / "data"))
    async with open_gateway(tmp_path, "lsp_bridge") as agent:
        sample = samples()[case.sample]
        outcomes = await play(
            agent._gateway, server.name, sample, lambda root: case.packages and install(root, *case.packages)
        )
    print(*(f"{scenario}: {each.detail}" for scenario, each in outcomes.items() if each.detail), sep="\n")
    verdicts = {scenario: each.verdict for scenario, each in outcomes.items()}
    assert "wrong" not in verdicts.values()
    if os.environ.get("RECORD"):
        record(name, verdicts)
    assert verdicts == recorded()[name]


def test_thirty_servers_that_gateway_install_brings_follow_a_change_on_disk():
    working = {CASES[name].server for name, verdicts in recorded().items() if verdicts["diagnostics"] == "works"}
    assert len([name for name in working if catalogue().servers[name].packages]) >= 30
