import pytest

from gateway.cli.status import ask_all
from tests.daemon.serving import FIXTURES, Daemon


@pytest.fixture(autouse=True)
def with_fixtures(isolated, monkeypatch):
    """The test plugins are installed, and no daemon that a forwarder has started outlives the test."""
    monkeypatch.setenv("PYTHONPATH", FIXTURES)
    yield
    assert ask_all("stop")[1] == []


@pytest.fixture
def daemon(tmp_path):
    with Daemon("--socket", "--port", 0, "--plugins", "probe", cwd=tmp_path) as running:
        yield running
