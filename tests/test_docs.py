"""The docs say what the product does: generated tables are current, examples run, and links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from gateway.api import HeaderFraming
from gateway.daemon import config, servers
from gateway.languages.catalogue import catalogue
from plugins.lsp_bridge.tests.server_cases import CASES, recorded
from scripts import marketplace, reference
from tests.daemon.serving import Daemon, eventually, rpc
from tests.support import REPOSITORY, McpProcess, cli, commit_all, program

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("plugins/*/README.md")]


def blocks(page, kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", (REPOSITORY / page).read_text())


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A copy of the sample project, for a user whose home is empty."""
    with tempfile.TemporaryDirectory(prefix="gw-", ignore_cleanup_errors=True) as home:
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("GATEWAY_HOME", f"{home}/.local/state/gateway")
        for name in [name for name in os.environ if name.startswith("XDG_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        yield shutil.copytree(REPOSITORY / "examples/shop", tmp_path / "shop")
        cli("stop")


def shell(command, cwd, **options):
    return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True, **options)


def test_generated_tables_are_current():
    for page, text in (reference.pages() | marketplace.files()).items():
        assert page.read_text() == text, "run `make docs`"


def test_the_catalogue_is_as_wide_and_as_tested_as_it_says():
    assert recorded().keys() == CASES.keys(), "run `make check-servers`"
    assert len({case.server for case in CASES.values() if catalogue().servers[case.server].packages}) >= 30
    assert len({language for server in catalogue().servers.values() for language in server.languages.values()}) >= 30
    assert all(server.install or server.packages for server in catalogue().servers.values())


def prints_what_is_shown(page, project, **options):
    commit_all(project)
    examples = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$|\Z)", "".join(blocks(page, "console")))
    assert examples
    for command, shown in examples:
        assert shell(command, project, **options).stdout == shown


def test_the_first_calls_need_nothing_else_installed(shop):
    prints_what_is_shown("docs/getting-started.md", shop, env=os.environ | {"PATH": os.path.dirname(sys.executable)})


@pytest.mark.parametrize(
    ("page", "example"),
    [
        ("README.md", "shop"),
        *((f"docs/{name}.md", "shop") for name in ("tools", "finding", "checking", "editing", "freshness")),
        ("docs/tasks.md", "library"),
    ],
)
def test_examples_print_what_is_shown(page, example, shop):
    project = shutil.copytree(REPOSITORY / "examples" / example, shop.with_name("project"))
    with McpProcess("mcp", cwd=project) as agent:  # It starts the daemon, so that the calls share a server.
        agent.initialize()
        prints_what_is_shown(page, project)


@pytest.mark.parametrize("page", ["docs/getting-started.md", "docs/commands.md", "docs/daemon.md", "docs/security.md"])
def test_commands_succeed(page, shop):
    commands = re.findall(r"(?m)^gateway .*", "".join(blocks(page, "sh")))
    assert commands
    for command in commands:
        if "service" not in command or sys.platform == "linux":
            run = shell(command, shop)
            assert run.returncode == 0 and run.stdout, f"{command}: {run.stderr}"


def test_the_agent_is_told_what_the_readme_shows(shop):
    (command,) = re.findall(r"(?m)^gateway .*?(?= +#)", "".join(blocks("README.md", "sh")))
    assert shell(f"{command} --server ty", shop).returncode == 0
    hooks = json.loads((shop / ".claude/settings.json").read_text())["hooks"]

    def fire(name):
        event = json.dumps({"hook_event_name": name, "session_id": "a", "cwd": str(shop)})
        return shell(hooks[name][0]["hooks"][0]["command"], shop, input=event).stdout

    assert fire("SessionStart") == ""
    old, new = (line[1:] for line in blocks("README.md", "diff")[0].splitlines())
    (cart := shop / "shop/cart.py").write_text(cart.read_text().replace(old, new))
    told = eventually(lambda: (reply := fire("PostToolBatch")) and "is not done" not in reply and json.loads(reply))
    assert [told["hookSpecificOutput"]["additionalContext"] + "\n"] == blocks("README.md", "text")


def test_the_request_with_curl_lists_the_tools(shop):
    program("curl")
    (command,) = (block for block in blocks("docs/serving.md", "sh") if block.startswith("curl"))
    with Daemon("--port", 0, cwd=shop) as daemon:
        answer = json.loads(shell(command.replace(":7431", f":{daemon.port}"), shop).stdout)
    assert "find_references" in [tool["name"] for tool in answer["result"]["tools"]]


def test_status_looks_as_shown(shop):
    def form(text):
        return re.sub(r"\S*/\S+", "PATH", re.sub(r"\d+(?= MB)|(?<=pid )\d+|\d+\.\d+\.\d+\+\w{8}", "N", text))

    program("pyright-langserver")
    with McpProcess("mcp", cwd=shop) as agent:
        agent.initialize()
        agent.call("get_diagnostics", file_path="shop/cart.py")
        (shown,) = blocks("docs/daemon.md", "text")
        assert form(cli("status").stdout) == form(shown.replace("claude-code", "test"))


def test_each_editors_settings_name_the_same_two_commands():
    shared = "gateway lsp pyright"
    proxy = "conformance proxy --web-ui-port 4318 -- pyright-langserver --stdio"
    settings = [block for kind in ("lua", "toml", "elisp", "js") for block in blocks("docs/editors.md", kind)]
    assert len(settings) == 5
    for block in settings:
        words = " ".join(re.findall(r"""["']([\w-]+)["']""", block))
        assert shared in words and proxy in words


def test_neovim_works_with_the_settings_shown(shop):
    program("pyright-langserver")
    (shop / "init.lua").write_text(*blocks("docs/editors.md", "lua"))
    wait = (
        "lua vim.wait(200000, function() return #vim.diagnostic.get() > 0 end) io.write(vim.diagnostic.get()[1].code)"
    )
    command = [program("nvim"), "--headless", "-i", "NONE", "-u", "init.lua", "shop/view.py", "-c", wait, "-c", "qa!"]
    assert subprocess.check_output(command, cwd=shop, stdin=subprocess.DEVNULL) == b"reportArgumentType"


def test_helix_takes_the_settings_shown(shop):
    (folder := Path(os.environ["HOME"], ".config/helix")).mkdir(parents=True)
    (folder / "languages.toml").write_text(*blocks("docs/editors.md", "toml"))
    health = subprocess.check_output([program("hx"), "--health", "python"], cwd=shop, text=True)
    assert re.search(r"gateway-pyright: \S*/gateway\b", health)


def test_the_script_for_vs_code_is_a_server(shop):
    program("rust-analyzer")
    (script,) = (block for block in blocks("docs/editors.md", "sh") if block.startswith("#!"))
    assert subprocess.check_output(["sh", "-c", script, "script", "--version"]).startswith(b"rust-analyzer")
    (shop / "hello").write_bytes(HeaderFraming().wrap(json.dumps(rpc("initialize", {"capabilities": {}})).encode()))
    with open(shop / "hello") as hello:
        assert '"name":"rust-analyzer"' in shell(script, shop, stdin=hello).stdout


def test_make_has_the_targets_that_are_named():
    named = "".join(page.read_text() for page in PAGES)
    rules = "".join(
        file.read_text()
        for file in [REPOSITORY / "Makefile", *REPOSITORY.glob("make/*.mk"), *REPOSITORY.glob("plugins/*/plugin.mk")]
    )
    targets = set(re.findall(r"(?m)(?:^|`)make ([a-z-]+)(?=`| +#| [A-Z]|$)", named))
    assert targets and targets <= set(re.findall(r"(?m)^([a-z-]+):", rules))


def test_the_example_configuration_loads(tmp_path):
    (example,) = blocks("docs/configuration.md", "toml")
    choices = servers.chooser(config.typed(tomllib.loads(example), config.Config), [])
    assert choices(tmp_path).servers["pyright"].settings["python"]["analysis"].keys() == {
        "logLevel",
        "autoSearchPaths",
        "typeCheckingMode",
    }


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("examples/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name} links to {path}#{anchor}")
    assert broken == []
