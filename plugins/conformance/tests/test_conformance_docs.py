"""The commands and examples of the plugin's pages are read from them, and run."""

import os
import re
import shlex
import subprocess
import tomllib
import urllib.request
from pathlib import Path

import pytest
import typer

from gateway.testing import ScriptedServer, open_gateway, write_files
from gateway_conformance.command import app
from gateway_conformance.live.samples import SAMPLES
from gateway_conformance.live.server_runs import RUNS
from gateway_conformance.rules import RULES
from plugins.conformance.tests.fixtures.editor import Editor
from plugins.conformance.tests.fixtures.scripts import WORDS
from plugins.conformance.tests.web.browsing import Command
from tests.support import GATEWAY, REPOSITORY, cli, program
from tests.test_docs import blocks

MANUAL, PAGE = "docs/conformance.md", "docs/traffic-page.md"
TEXT = (REPOSITORY / MANUAL).read_text()
COMMANDS = [
    line.partition("#")[0].strip()
    for page in (MANUAL, PAGE, "plugins/conformance/README.md")
    for line in "".join(blocks(page, "sh")).splitlines()
]


@pytest.fixture
def folder(tmp_path):
    (trace,) = blocks(MANUAL, "json")
    (tmp_path / "trace.jsonl").write_text(trace)
    return tmp_path


def arguments(command):
    for server in {"ty", "gopls"} & {*command.split()}:
        program(server)
    return shlex.split(command.replace("my-server --stdio", shlex.join(WORDS)).replace("4318", "0"))[1:]


@pytest.mark.parametrize("example", blocks(MANUAL, "console"), ids=lambda example: example.split()[3])
def test_an_example_prints_what_is_shown(example, folder):
    command, _, shown = example.removeprefix("$ ").partition("\n")
    if is_real := command.endswith("clangd"):
        program("clangd")
    output = cli(*arguments(command), cwd=folder).stdout
    assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), output, re.S), output
    if is_real:
        (row,) = re.findall(r"(?m)^\| clangd .*", TEXT)
        assert {*re.findall(r"(?m)\[([a-z-]+)\]$", output)} == {*re.findall("`(.*?)`", row)}


@pytest.mark.parametrize("command", [command for command in COMMANDS if re.search(" (proxy|server) -| run-", command)])
def test_a_command_for_an_editor_is_a_server(command, folder):
    with Editor([GATEWAY, *arguments(command)], cwd=folder, stderr=subprocess.PIPE) as editor:
        assert editor.initialize({})["hoverProvider"]
        editor.leave()
        said = editor.process.stderr.read().decode()
    assert said.endswith("conformance: 0 errors, 0 warnings\n")
    assert ("the traffic page is at" in said) == ("--web-ui-port" in command)
    assert (folder / "findings.txt").exists() == ("--report" in command)
    assert ("initialize" in (folder / "trace.jsonl").read_text()) == ("--record" in command)


@pytest.mark.parametrize("command", [command for command in COMMANDS if re.search(" serve | client|--open", command)])
def test_a_command_serves_the_page(command, folder):
    with Command(*arguments(command), cwd=folder, env=os.environ | {"BROWSER": "true"}) as running:
        if " serve " in command:
            address = running.said(r"listening on (http\S+)")
            url = f"{address}/conformance?token={Path(os.environ['GATEWAY_HOME'], 'token').read_text().strip()}"
        else:
            url = running.url
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            assert b"<title>LSP traffic</title>" in page.read()


@pytest.mark.parametrize("command", [command for command in COMMANDS if re.search(" test | check [^-]", command)])
def test_a_command_gives_its_verdict(command, folder):
    assert re.search(r"\d errors?, 0 warnings\n$", cli(*arguments(command), cwd=folder).stdout)


async def test_the_example_configuration_leaves_its_rule_out(tmp_path):
    (example,) = blocks(MANUAL, "toml")
    write_files(tmp_path, {"a.py": "name\n"})
    server = ScriptedServer({"hoverProvider": True})

    async def hover(params):
        for _ in range(2):
            await server.request("window/workDoneProgress/create", {"token": "t"})

    server.on("textDocument/hover", hover)
    async with server.running():
        config = tomllib.loads(example) | {"servers": {"s": {"command": server.command, "extensions": ["py"]}}}
        async with open_gateway(tmp_path, *config["plugins"], config=config) as gateway:
            await gateway.result("get_info_on_location", {"file_path": "a.py", "line": 1, "column": 1})
            assert (await gateway.call("get_conformance_findings")).startswith("0 errors, 0 warnings in 1")


def test_the_options_runs_languages_and_rules_that_are_named_are_those_that_exist():
    modes = {name: mode for name, mode in typer.main.get_command(app).commands.items() if not mode.hidden}
    flags = {name: {flag for option in mode.params for flag in option.opts} for name, mode in modes.items()}
    rows = re.findall(r"(?m)^\| `(--[a-z-]+).*?` \| (.*?) \|", TEXT)
    assert len(rows) == 7
    for flag, listed in rows:
        named = modes.keys() - {"rules"} if listed == "all five" else {*re.findall("`(.*?)`", listed)}
        assert named == {name for name in modes if flag in flags[name]}, flag
    assert all(f"`{name}`" in TEXT for name in (*RUNS, *SAMPLES))
    results = TEXT.partition("| Server | Encodings")[2].partition("\n\n")[0]
    assert all(any(rule.startswith(name) for rule in RULES) for name in re.findall("`([a-z-]{2,})`", results))
