"""A faulty plugin is named with the reason, and the rest go on."""

import json
import re

import pytest

from tests.kit.packages import install
from tests.support import cli

HEAD = "from gateway.api import *\ndef fine() -> str:\n    'Is fine.'\n    return 'fine'\n"


def hook(name, body, arguments="", mark="@hookimpl\n", kind="def"):
    return f"{mark}{kind} {name}({arguments}):\n    {body}\n"


FAULTS = {
    "crash": ("1 / 0", r"ZeroDivisionError: division by zero \(.*gateway_crash\.py, line 5\)"),
    "syntax": ("def (", r"SyntaxError: .*gateway_syntax\.py, line 5"),
    "lacking": ("import no_such_module", "No module named 'no_such_module'"),
    "exits": ("raise SystemExit('two\\nlines')", "SystemExit: two\nlines"),
    "misspelt": (hook("gateway_tool", "return []"), r"no hook gateway_tool; did you mean gateway_tools\?"),
    "bare": (hook("gateway_tool", "return []", mark=""), "did you mean gateway_tools"),
    "unmarked": (hook("gateway_tools", "return []", mark=""), "gateway_tools lacks @hookimpl"),
    "awaits": (hook("gateway_tools", "return []", kind="async def"), "gateway_tools is async"),
    "yields": (hook("gateway_lifespan", "yield", kind="async def"), "is async: put @contextlib.asynccontextmanager"),
    "argument": (hook("gateway_tools", "return []", "bus"), "no argument bus; it gets host and config"),
    "no_list": (hook("gateway_tools", "return fine"), "must return a list, not function"),
    "no_manifest": (hook("gateway_manifest", "return {'api_version': 1}"), "must return a Manifest"),
    "future": (
        hook("gateway_manifest", "return Manifest(api_version=2)") + hook("gateway_novelty", "pass"),
        "wants API version 2, and this gateway has 1",
    ),
    "a_thief": (
        hook("gateway_tools", "return [Tool(fine, 'loot'), Tool(fine, 'find_references')]"),
        "find_references is taken among the tools by plugin lsp_bridge",
    ),
    "twin": (hook("gateway_tools", "return [fine]"), "fine is taken among the tools by plugin good"),
    "late": (
        hook("gateway_tools", "return [Tool(fine, 'loot')]") + hook("gateway_prompts", "raise KeyError('late')"),
        "KeyError: 'late'",
    ),
}


def test_each_fault_is_named_and_the_rest_go_on(tmp_path, monkeypatch):
    for name, (source, _) in FAULTS.items():
        install(tmp_path, monkeypatch, name, HEAD + source)
    good = hook("gateway_tools", "return [fine]") + hook("gateway_address", "pass", mark="") + "print('noise')"
    install(tmp_path, monkeypatch, "good", HEAD + good)
    install(tmp_path, monkeypatch, "lsp_bridge", HEAD, target="an_impostor")
    install(tmp_path, monkeypatch, "asleep", "raise SystemExit", "gateway.opt_in_plugins")

    rows = json.loads(cli("plugins", "--json").stdout)
    reasons = {row["name"]: row["reason"] for row in rows if row["state"] == "failed"}
    assert reasons.pop("lsp_bridge").startswith("its name is taken by gateway_lsp_bridge")
    assert reasons.keys() == FAULTS.keys()
    for name, (_, reason) in FAULTS.items():
        assert re.search(reason, reasons[name]), reasons[name]
    assert {row["name"] for row in rows if row["state"] == "on"} == {"good", "lsp_bridge"}

    lines = cli("plugins").stdout.splitlines()
    assert len(lines) == len(rows) and "exits          failed  SystemExit: two lines" in "\n".join(lines)
    tools = {tool["name"] for tool in json.loads(cli("tools", "--json").stdout)}
    assert {"fine", "find_references"} <= tools and "loot" not in tools
    assert cli("call", "fine").stdout == "fine\n"


@pytest.mark.parametrize("name", ["../up", "Upper", "1st", "a b", "a-", "x" * 30, "nudo", "lsp-bridge", "taken"])
def test_new_refuses_a_name_that_will_not_do(tmp_path, name):
    (tmp_path / "taken").mkdir()
    done = cli("plugins", "new", name, cwd=tmp_path)
    assert done.returncode == 2 and "name" in done.stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "taken"]
