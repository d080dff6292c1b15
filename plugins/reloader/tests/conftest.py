import shutil
import sys
from pathlib import Path

import pytest

from gateway.testing import write_files
from plugins.reloader.tests.driving import JavaScript, Python
from tests.support import installed, program

SERVERS = Path(__file__).with_name("servers")


@pytest.fixture(autouse=True)
def no_includes_from_outside(monkeypatch):
    monkeypatch.delenv("MCP_HOT_RELOAD_INCLUDE", raising=False)


@pytest.fixture
def scripted(tmp_path):
    """The command of the scripted server, which is ready to run in `tmp_path`."""
    write_files(tmp_path, {"cfg/word.json": '"one"'})
    return [sys.executable, "-S", str(SERVERS / "scripted_server.py")]


@pytest.fixture
def python_sdk(tmp_path):
    shutil.copy(SERVERS / "sdk_server.py", tmp_path)
    write_files(tmp_path, {"greeting.py": 'WORD = "hello"\n'})
    return [sys.executable, "sdk_server.py"]


@pytest.fixture
def typescript_sdk(tmp_path):
    shutil.copy(SERVERS / "sdk_server.mjs", tmp_path)
    (tmp_path / "node_modules").symlink_to(installed("npm/node_modules"))
    write_files(tmp_path, {"greeting.mjs": 'export const WORD = "hello";\n'})
    return [program("node"), "sdk_server.mjs"]


@pytest.fixture(params=[Python, JavaScript], ids=["py", "js"])
def language(request):
    if request.param is JavaScript:
        program("node")
    return request.param()


@pytest.fixture
def save(tmp_path, language):
    def save(name, body, head="", file=None):
        write_files(tmp_path, {f"tools/{file or name}.{language.suffix}": language.tool(name, body, head)})

    return save
