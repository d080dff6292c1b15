"""The page of `proxy` and `server`, in a process of its own, so that no browser can slow or break the relay.

The relay only appends to a feed, whose batches a task writes to a pipe. The page's process ends when that pipe does,
however the relay has ended.
"""

import contextlib
import os
import traceback
from collections.abc import Awaitable, Callable
from typing import NoReturn

import trio

from gateway.api import GatewayError, Host, Launcher, Options, UsageError
from gateway_conformance.live.outlive_editor import Editor, survive
from gateway_conformance.live.output import say
from gateway_conformance.web import serving
from gateway_conformance.web.feed import PACE, Batch, Feed
from gateway_conformance.web.routes import Page

_STALL_SECONDS, _PARTING_SECONDS = 5, 30
"""The last entries go to the page's process, and then to the browsers, unless they stall or take that long."""


def survive_with_page(
    launcher: Launcher, port: int, title: str, feed: Feed, work: Callable[[Editor], Awaitable[int]]
) -> int:
    """Run `work` as `survive` does, and show `feed` on a page. Without the port, `work` does not begin."""
    (incoming, outgoing), (awaited, ready) = os.pipe(), os.pipe()
    if not (process := os.fork()):
        os.close(outgoing)
        os.close(awaited)
        _page_process(launcher, port, title, incoming, ready)
    os.close(incoming)
    os.close(ready)
    with open(awaited, "rb") as answer:
        status = survive(lambda editor: _forwarding(feed, outgoing, work, editor)) if answer.read(1) else None
    os.close(outgoing)
    refusal = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])  # The page's process has said why.
    return max(1, refusal) if status is None else status


async def _forwarding(feed: Feed, descriptor: int, work: Callable[[Editor], Awaitable[int]], editor: Editor) -> int:
    pipe, sent, is_over = trio.lowlevel.FdStream(descriptor), 0, False

    async def forward() -> None:
        nonlocal sent
        with contextlib.suppress(trio.BrokenResourceError):
            while not (is_over and sent == feed.end):
                batch = await feed.after(sent)
                await pipe.send_all(b"%d %d\n%b" % (batch.first, len(batch.records), b"".join(batch.records)))
                feed.forget(sent := batch.end)
                if is_over:
                    nursery.cancel_scope.deadline = min(last, trio.current_time() + _STALL_SECONDS)
                if sent == feed.end and not is_over:
                    await trio.sleep(PACE)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(forward)
        try:
            status = await work(editor)
        except GatewayError as error:
            say(f"gateway: {error}")
            status = 1
        is_over, last = True, trio.current_time() + _PARTING_SECONDS
        nursery.cancel_scope.relative_deadline = _STALL_SECONDS if sent < feed.end else 0
    return status


def _page_process(launcher: Launcher, port: int, title: str, incoming: int, ready: int) -> NoReturn:
    feed, status = Feed(), 1
    page = Page(title, feed)

    def read() -> None:
        with open(incoming, "rb") as pipe:
            while (head := pipe.readline()).endswith(b"\n"):
                first, count = map(int, head.split())
                pairs = [(pipe.readline(), pipe.readline()) for _ in range(count)]
                feed.extend(Batch(first, [about + line for about, line in pairs if line.endswith(b"\n")]))

    async def main(host: Host) -> None:
        serving.announce(host)
        with contextlib.suppress(BrokenPipeError):
            os.write(ready, b"!")
        await trio.to_thread.run_sync(read, abandon_on_cancel=True)
        with trio.move_on_after(_PARTING_SECONDS):
            await page.delivered(_STALL_SECONDS)

    try:
        os.setsid()  # A signal to the editor's group must not come before the last entries.
        with open(os.devnull, "r+b") as nothing:
            for descriptor in (0, 1):  # The editor's pipes.
                os.dup2(nothing.fileno(), descriptor)
        serving.serve(launcher, Options(port=port), page, main)
        status = 0
    except GatewayError as error:
        say(f"gateway: {error}")
        status = 2 if isinstance(error, UsageError) else 1
    except BaseException:
        say(traceback.format_exc())
    finally:
        os._exit(status)
