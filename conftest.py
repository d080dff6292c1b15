"""Every test gets a gateway home of its own, the programs of `make tools`, and nothing that reaches out."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gateway.api import GatewayError
from gateway.runtime import watchers
from tests.support import TOOLS, lacking

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip, with the reason, a test that has run into a language server which is not installed."""
    try:
        return (yield)
    except pytest.skip.Exception as skip:  # pytest-trio drops the reason of an async test's skip.
        raise (skip if skip.msg or not skip.__context__ else first_cause(skip.__context__)) from None
    except Exception as error:
        if isinstance(cause := first_cause(error), GatewayError) and "install it with `gateway install" in str(cause):
            lacking(str(cause))
        raise


def first_cause(error):
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    # Not under tmp_path: the path of a Unix socket must be short.
    with tempfile.TemporaryDirectory(prefix="gw-", ignore_cleanup_errors=True) as home:
        telemetry = Path(home, "config/go/telemetry")
        telemetry.mkdir(parents=True)
        (telemetry / "mode").write_text("off")
        path = [os.path.dirname(sys.executable), str(TOOLS / "bin"), os.environ["PATH"]]
        variables = {"GATEWAY_HOME": home, "XDG_CONFIG_HOME": f"{home}/config", "PATH": os.pathsep.join(path)}
        variables["GATEWAY_DATA"] = f"{home}/data"
        for name, value in (
            variables | {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CARGO_NET_OFFLINE": "true"}
        ).items():
            monkeypatch.setenv(name, value)
        if kind := os.environ.get(
            "WATCHER"
        ):  # `make test WATCHER=watchfiles`, for gateways in this process and others.
            Path(home, "gateway.toml").write_text(f'watcher = "{kind}"\n')
            monkeypatch.setattr(watchers, "_NATIVE", kind)
        for name in ("CLAUDE_PROJECT_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "LOG_LEVEL", "FORCE_COLOR", "NO_COLOR"):
            monkeypatch.delenv(name, raising=False)
        yield
