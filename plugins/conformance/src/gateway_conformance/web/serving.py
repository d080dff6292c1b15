"""Where the page is served: on the daemon's port, or on that of a gateway which a command starts for it alone."""

import contextlib
import contextvars
import html
import sys
import tempfile
import webbrowser
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import trio

from gateway.api import GatewayError, Host, Launcher, Options, Route, WebSocketRoute
from gateway_conformance.engine.findings import Entry, Finding
from gateway_conformance.live.output import say
from gateway_conformance.traces import traces
from gateway_conformance.traces.recorder import Listener
from gateway_conformance.web.feed import Feed
from gateway_conformance.web.routes import PATH, Page

_own: contextvars.ContextVar[Page] = contextvars.ContextVar("own")
"""A command's page, on its way to the plugin's hook."""


def routes(host: Host, listeners: list[Listener], left_out: frozenset[str]) -> list[Route | WebSocketRoute]:
    """The page's routes, for the plugin's hook. The daemon keeps traffic only if it has a port to show it on."""
    if page := _own.get(None):
        return page.routes(at_root=True)
    if not (url := host.url(PATH)):
        return []
    feed = Feed(left_out)
    listeners.append(feed.add)
    if sys.stderr.isatty():  # Anything else is a log, which must not have the token.
        say(f"the traffic page is at {url}")
    return Page("gateway", feed).routes()


def serve(launcher: Launcher, options: Options, page: Page, main: Callable[[Host], Awaitable[None]]) -> None:
    """Serve a page until `main` returns or a signal comes."""
    token = _own.set(page)
    try:
        launcher.run(msgspec.structs.replace(options, plugins=["conformance"]), main)
    except GatewayError as error:
        raise type(error)(str(error).replace("--port", "--web-ui-port")) from None
    finally:
        _own.reset(token)


def announce(host: Host) -> str:
    say(f"the traffic page is at {host.url(PATH)}")
    return host.url(PATH) or ""


async def present(host: Host, in_browser: bool = True) -> None:
    """Give the address, open it, and stay."""
    url = announce(host)
    say("press Ctrl-C to end")
    with tempfile.NamedTemporaryFile("w", prefix="gateway-", suffix=".html") as door:
        if in_browser:
            # Other users can read a browser's command line, so that has a private file in place of the token.
            print(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">', file=door, flush=True)
            await trio.to_thread.run_sync(_browse, Path(door.name).as_uri(), abandon_on_cancel=True)
        await trio.sleep_forever()


def _browse(url: str) -> None:
    with contextlib.suppress(webbrowser.Error):
        if webbrowser.open(url):
            return
    say("no browser was found: open the address yourself")


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """For each file its name, and after that as many of its folders as tell it from the others."""

    def short(path: str) -> str:
        parts = Path(path).parts
        rivals = [Path(other).parts for other in paths if other != path]
        depth = next((n for n in range(1, len(parts)) if all(each[-n:] != parts[-n:] for each in rivals)), len(parts))
        return f"{parts[-1]} in {Path(*parts[-depth:-1])}" if depth > 1 else parts[-1]

    return {path: short(path) for path in paths}


def shown(judged: Iterable[tuple[Entry, list[Finding]]], feed: Feed, file: str) -> Iterator[Finding]:
    """A trace's findings, while its entries go to the feed. `file` tells its connections from other files'."""
    for entry, findings in judged:
        if entry.event != "start":
            entry = msgspec.structs.replace(entry, connection=": ".join(filter(None, [file, entry.connection])))
            feed.add(entry, traces.dumped(entry, traces.spelled_message(entry)), findings)
        yield from findings
