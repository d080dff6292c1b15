"""The table of scenarios of `gateway doctor --server`, run against each real server as `gateway install` brings it."""

import os
import shutil

import pytest

from gateway.cli.doctor.scenarios import play
from gateway.languages.catalogue import catalogue
from gateway.languages.samples import samples
from gateway.testing import open_gateway, write_files
from plugins.lsp_bridge.tests.projects import CLEAN, change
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


@pytest.mark.timeout(900)
@pytest.mark.skipif("jdtls" not in chosen(), reason="`make check-servers` runs it")
async def test_jdtls_does_not_take_a_method_for_its_class_after_a_text_was_tried(tmp_path, monkeypatch):
    installed("data/servers/jdtls")
    monkeypatch.setenv("GATEWAY_DATA", str(TOOLS / "data"))
    cart = "class Cart {\n  int total() { return 1; }\n}\n"
    write_files(tmp_path, {"Cart.java": cart, "Shop.java": "class Shop { int sum = new Cart().total(); }\n"})
    async with open_gateway(tmp_path, "lsp_bridge") as agent:
        for lines in range(1, 6):
            await agent.call("check_edit", file_path="Cart.java", old_text="class", new_text="\n" * lines + "class")
            answer = await agent.call("find_references", file_path="Cart.java", line=2, column=7)
            assert [line.partition(": ")[0] for line in answer.splitlines()[:-1]] == ["Cart.java:2:7", "Shop.java:1:35"]


@pytest.mark.timeout(900)
@pytest.mark.skipif("jdtls" not in chosen(), reason="`make check-servers` runs it")
async def test_jdtls_checks_a_file_against_what_has_just_become_of_a_closed_one(tmp_path, monkeypatch):
    installed("data/servers/jdtls")
    monkeypatch.setenv("GATEWAY_DATA", str(TOOLS / "data"))
    whole = "package till;\npublic class Cart { public int total; }\n"
    write_files(tmp_path, {"till/Cart.java": whole, "Shop.java": "class Shop { int sum = new till.Cart().total; }\n"})
    async with open_gateway(tmp_path, "lsp_bridge") as agent:
        for text in [whole, whole.replace("total", "sum"), whole, None] * 5:
            change(tmp_path, {"till/Cart.java": text})
            answer = await agent.call("get_diagnostics", file_path="Shop.java")
            assert answer == CLEAN if text == whole else answer.startswith("Shop.java:1:"), (text, answer)


@pytest.mark.timeout(900)
@pytest.mark.skipif("jdtls" not in chosen(), reason="`make check-servers` runs it")
async def test_jdtls_reports_more_than_a_hundred_errors_of_a_file(tmp_path, monkeypatch):
    installed("data/servers/jdtls")
    monkeypatch.setenv("GATEWAY_DATA", str(TOOLS / "data"))
    fields = "".join(f"  int coin{number} = absent;\n" for number in range(150))
    write_files(tmp_path, {"Cart.java": f"class Cart {{\n{fields}}}\n"})
    async with open_gateway(tmp_path, "lsp_bridge") as agent:
        answer = await agent.call("get_diagnostics", file_path="Cart.java")
    assert answer.splitlines()[-1].startswith("150 errors")


def test_thirty_servers_that_gateway_install_brings_follow_a_change_on_disk():
    working = {CASES[name].server for name, verdicts in recorded().items() if verdicts["diagnostics"] == "works"}
    assert len([name for name in working if catalogue().servers[name].packages]) >= 30
