"""`gateway hook`: takes an agent's event to the daemon, and prints the reply.

It always exits 0, and in time. Some agents put a failed hook's words in place of their tool's result.
"""

import json
import os
import signal
import sys
import time
from typing import Final

from gateway.cli.forwarding.arguments import parse
from gateway.cli.forwarding.dialling import Dialler, hello_from_here
from gateway.cli.forwarding.envelopes import Json
from gateway.cli.forwarding.events import Event
from gateway.cli.forwarding.exchange import exchange
from gateway.protocol.errors import INVALID_PARAMS, GatewayError, RpcError, UsageError
from gateway.runtime import home

TOOL: Final = "check_session"
"""The tool that a plugin offers to serve the hook."""
SECONDS: Final = {"start": 20, "resume": 20, "step": 5, "stop": 110}
"""The longest that the agent waits at each moment."""
_OWN_SECONDS: Final = 0.3
"""The part of that wait which this process needs to start and end."""
_DAEMONS_SHARE: Final = 0.9
"""The share of the remaining time that the daemon is given, since a busy one answers a little late."""


class _TimeUp(Exception):
    """The alarm has rung. It is no `GatewayError`, so that nothing on the way takes it for a failure to go on from."""


def hook(arguments: list[str]) -> int:
    began, event = time.monotonic(), None

    def allow(seconds: float) -> float:
        """Set the alarm, and return when it rings."""
        end = began + seconds - _OWN_SECONDS
        signal.setitimer(signal.ITIMER_REAL, max(end - time.monotonic(), 0.001))
        return end

    def give_up(*_: object) -> None:
        raise _TimeUp

    signal.signal(signal.SIGALRM, give_up)
    try:
        try:
            allow(SECONDS["step"])
            event = Event(sys.stdin.buffer.read())
            reply = _reply(event, arguments, allow(SECONDS[event.moment])) if event.moment else None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Exception as error:
        cause = str(error) if isinstance(error, GatewayError) else f"{type(error).__name__}: {error}"
        if isinstance(error, _TimeUp):
            cause = "the daemon did not answer in time" if event else "no event came on stdin"
        print(f"gateway hook: {cause}", file=sys.stderr)
        reply = None
        if event and _is_first_time(event.session, cause):
            reply = event.reply(f"gateway could not check the code: {cause}")
    if reply:
        print(json.dumps(reply))
    return 0


def _reply(event: Event, arguments: list[str], end: float) -> Json | None:
    if (parsed := parse("hook", arguments)) is None:
        raise UsageError(f"`gateway hook {' '.join(arguments)}` has a wrong option: see `gateway hook --help`")
    given = parsed[1]
    folders = [os.path.abspath(folder) for folder in event.folders or ["."]]
    dialler, hello = Dialler(given), hello_from_here("mcp", given) | {"cwd": folders[0]}
    try:
        line = dialler.dial(hello, start=True)
    except _TimeUp:
        _dial_on(dialler, hello)
        raise
    assert line
    seconds = _DAEMONS_SHARE * max(end - time.monotonic(), 0)
    asked = {"session": event.session, "moment": event.moment, "folders": folders, "seconds": seconds}
    try:
        result = exchange(line, "gateway hook", "tools/call", {"name": TOOL, "arguments": asked})
    except RpcError as error:
        if error.code != INVALID_PARAMS:
            raise
        raise GatewayError("the daemon has no lsp_bridge, or one from before hooks: see `gateway status`") from None
    text = result["content"][0]["text"]
    if result.get("isError"):
        raise GatewayError(text.removeprefix("Error: "))
    return event.reply(text, holds=result["structuredContent"]["holds"]) if text else None


def _dial_on(dialler: Dialler, hello: Json) -> None:
    """Leave a process behind that waits longer than an agent should, and so replaces a daemon that is frozen."""
    if os.fork() == 0:
        try:
            os.setsid()
            for descriptor in range(3):  # The agent waits until they are closed.
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            dialler.dial(hello, start=False)
        finally:
            os._exit(0)


def _is_first_time(session: str, cause: str) -> bool:
    """Whether a session has not had this cause yet. The mark is not kept in our home, which may be the cause."""
    import hashlib
    import tempfile

    name = hashlib.sha256(ascii((home.path(), session, cause)).encode()).hexdigest()[:24]
    try:
        os.close(os.open(f"{tempfile.gettempdir()}/gateway-told-{name}", os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return False
    return True
