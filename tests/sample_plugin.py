"""A plugin with one of everything, for the tests that run a real process."""

import contextlib
import logging
import subprocess
import sys
import time
from typing import Literal

import trio

from gateway.api import Call, Prompt, Resource, ToolResult, hookimpl

watchers = []


async def echo(text: str, times: int = 1, loud: bool = False, tags: list[str] | None = None) -> str:
    """Repeat a text."""
    return (text.upper() if loud else text) * times + "".join(tags or ())


def noisy() -> str:
    """Print, and start a child that reads stdin."""
    print("stray", end="")
    subprocess.run([sys.executable, "-c", "print(len(open(0).read()))"])
    return "quiet"


def blocking() -> None:
    """Hold a thread."""
    time.sleep(600)


async def stuck(call: Call) -> None:
    """Never answer."""
    call.progress("waiting")
    await trio.sleep_forever()


def steps(call: Call) -> ToolResult:
    """Report progress, log at every level, and return more than text."""
    for done in (1, 1, 2):
        call.progress("step", done, 2)
    for level in (10, 20, 25, 30, 40, 50, 60, 70):
        logging.getLogger("gateway.sample").log(level, "at %d", level)
    return ToolResult([{"type": "audio", "data": "", "mimeType": "audio/wav"}], structured={"a": 1})


def crash() -> None:
    """Fail."""
    raise SystemExit("no")


def greet(manner: Literal["polite", "plain"], name: str = "you") -> str:
    """A greeting."""
    return f"{manner} to {name}"


@contextlib.asynccontextmanager
async def watch(call, changed):
    watchers.append(changed)
    try:
        yield
    finally:
        watchers.remove(changed)


@hookimpl
def gateway_tools(host):
    async def change() -> int:
        """Add a tool and update the resource."""
        host.set_tools([crash])
        return len([changed() for changed in watchers])

    return [echo, noisy, blocking, stuck, steps, change]


@hookimpl
def gateway_resources():
    return [
        Resource("sample://blob", lambda: b"\xff", "blob", mime_type="application/octet-stream", watch=watch),
        Resource("sample://word/{word}", lambda word: word, "word", complete={"word": lambda prefix: [prefix + "s"]}),
    ]


@hookimpl
def gateway_prompts():
    return [Prompt(greet)]
