"""Reaching a daemon, and starting one if there is none, or it is frozen or out of date.

Whoever starts it binds its socket first and hands that over. So the others connect at once, and wait in the queue.
"""

import contextlib
import os
import sys
from typing import Final

from gateway.cli.forwarding.arguments import plugin_names
from gateway.cli.forwarding.envelopes import Json
from gateway.cli.forwarding.line import Frozen, Line
from gateway.protocol.errors import GatewayError, UsageError
from gateway.runtime import home, sockets

_ATTEMPTS: Final = 6
_MAX_LOG: Final = 4 << 20


def hello_from_here(wants: str, given: Json) -> Json:
    """This process's hello, by which a daemon serves it in its own folder and with its own environment."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise UsageError("the working directory is gone: change to the project's folder") from None
    root = None if given.get("root") is None else os.path.abspath(os.path.expanduser(given["root"]))
    own = {name: given[name] for name in ("use", "read_only", "log_level") if given.get(name)}
    return {"wants": wants, "cwd": cwd, "env": dict(os.environ), "root": root, **own}


def greet(name: str, hello: Json, patience: float = sockets.PATIENCE) -> Line | None:
    """A line to the daemon, with its answer; None if there is no daemon."""
    line = Line.to(name, patience)
    return line if line and line.greet(hello) else None


def warn(answer: Json) -> None:
    """Print a warning if a daemon's answer says that it is out of date and cannot make way."""
    if reason := answer.get("outdated"):
        advice = "`gateway stop` ends it, and its clients start a new one"
        print(f"gateway: {reason} since the daemon started: {advice}", file=sys.stderr)


class Dialler:
    """Connects to the daemon that has the plugins and the configuration file of the options `given`."""

    def __init__(self, given: Json) -> None:
        plugins, config = plugin_names(given.get("plugins")), given.get("config")
        config = config and os.path.abspath(os.path.expanduser(config))
        self._name = sockets.name_for(plugins, config)
        self._options = [] if plugins is None else [f"--plugins={','.join(plugins)}"]
        self._options += [] if config is None else [f"--config={config}"]

    def dial(self, hello: Json, *, start: bool) -> Line | None:
        """A line to the daemon; None if none runs and none is to be started."""
        for _ in range(_ATTEMPTS):
            try:
                line = greet(self._name, hello)
            except Frozen as frozen:
                frozen.line.end_daemon()
                line, start = None, True
            if line is None and not start:
                return None
            if line is None:
                line = self._start(self._name, hello)
            elif not hello.get("stays") and self._yields(line.answer):
                line.close()
                try:
                    line = self._start(sockets.NEXT + self._name, hello) if line.is_to(self._name) else None
                except GatewayError as error:
                    print(f"gateway: the old daemon goes on, since {error}", file=sys.stderr)
                    line, hello = None, hello | {"stays": True}
            if line and not line.answer.get("ending"):
                warn(line.answer)
                return line
            if line:
                line.close()
        raise GatewayError(f"the daemon keeps hanging up: see {home.path()}/log")

    def _yields(self, answer: Json) -> bool:
        """Whether we are to start a daemon's successor. One from before builds were told apart is older than we are."""
        if "build" in answer or answer.get("ending") or not (line := greet(self._name, {"wants": "status"})):
            return bool(answer.get("yields"))
        line.close()
        answer["outdated"] = "a newer build was installed"
        return bool(line.answer["on_demand"])

    def _start(self, name: str, hello: Json) -> Line | None:
        """Start a daemon under a name; or, if someone else is doing so, wait for that one."""
        if (listener := sockets.listen(name)) is None:
            return greet(name, hello | {"stays": True})
        log = f"{home.path()}/log"
        with contextlib.suppress(OSError):
            if os.path.getsize(log) > _MAX_LOG:
                os.replace(log, f"{log}.old")
        with open(log, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
            before = output.tell()
            with listener:
                line = Line.to(name, sockets.PATIENCE)
                handed_over = ["--handed-over", str(listener.fileno()), name]
                command = [sys.executable, "-P", "-m", "gateway", "serve", "--socket", *handed_over, *self._options]
                _run_detached(command, output.fileno(), listener.fileno())
            if line and line.greet(hello | {"stays": True}):
                return line
            said = os.pread(output.fileno(), 1 << 16, before).decode(errors="replace").splitlines()[-10:]
        if said and said[-1].startswith("gateway: "):
            raise UsageError(f"the daemon cannot start: {said[-1].removeprefix('gateway: ')}")
        raise GatewayError("\n  ".join([f"the daemon ended as it started; {log} says:", *said]))


def _run_detached(command: list[str], output: int, handed_over: int) -> None:
    """Start a program outside our session and our descendants, since an agent that quits ends all of those."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"}
    if env.get("GATEWAY_HOME"):
        env["GATEWAY_HOME"] = home.path()
    if middle := os.fork():
        with contextlib.suppress(ChildProcessError):  # Whoever started us may have set SIGCHLD to be ignored.
            os.waitpid(middle, 0)
        return
    try:
        files: Json = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "pass_fds": [handed_over]}
        subprocess.Popen(command, cwd="/", env=env, start_new_session=True, **files)
    except OSError as error:
        os.write(output, f"gateway: {error}\n".encode())
    finally:
        os._exit(0)
