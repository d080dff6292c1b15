"""Whether the traffic page stays smooth with 50,000 messages, and what it costs the proxy.

Headless Chromium, without a GPU, shows `conformance proxy` in front of a server that answers each hover at once. Each
action is done once a frame, first with 500 messages on the page and then with 50,000. Its cost is the CPU time of the
page's main thread for each frame (script, style, layout and paint), as Chromium's own metrics give it; 16.7 ms is a
frame at 60 Hz. A search is spread over frames, so the time until its result shows is given too, by the clock, as is
the time to load the page. The round trips of a proxy whose page is open and of one without a page are taken in turns.
"""

import functools
import shutil
import socket
import statistics
import sys
from collections.abc import Callable

from playwright.sync_api import Page, sync_playwright

from benchmarks.measure import GATEWAY, Lsp, Table, medians, scratch, seconds

FEW, MANY, FRAMES, FRAME_MS = 500, 50_000, 60, 1000 / 60
SERVER = """
import json, sys
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    if "id" in (message := json.loads(sys.stdin.buffer.read(int(header[15:])))):
        result = {"contents": {"kind": "plaintext", "value": f"answer {message['id']} " + "of some length " * 30}}
        if message["method"] == "initialize":
            result = {"capabilities": {"hoverProvider": True}}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        print(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}", end="", flush=True)
"""
ACTIONS = {
    "scrolling, a screen a frame": "list.scrollTop = (step * 700) % (list.scrollHeight - 700)",
    "stepping with the arrow key": "list.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowUp', bubbles: true}))",
    "typing a search": "text.value = `answer ${step}`; text.dispatchEvent(new Event('input', {bubbles: true}))",
}
NEXT_FRAME = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"
ARRIVAL = f"""async (count) => {{
    while (traffic.end < count) await new Promise((done) => socket.addEventListener("message", done, {{once: true}}));
    await {NEXT_FRAME};
}}"""


def started(*options: str) -> Lsp:
    editor = Lsp([GATEWAY, "conformance", "proxy", *options, "--", sys.executable, "-c", SERVER])
    editor.request("initialize", {"processId": None, "rootUri": None, "capabilities": {}})
    editor.notify("initialized")
    return editor


def hover(editor: Lsp) -> None:
    editor.request(
        "textDocument/hover", {"textDocument": {"uri": "file:///a"}, "position": {"line": 0, "character": 0}}
    )


def repeat(page: Page, action: str) -> None:
    page.evaluate(f"""async () => {{
        const [list, text] = [document.getElementById("list"), document.querySelector("[name=text]")];
        for (let step = 1; step <= {FRAMES}; step++) {{ {action}; await {NEXT_FRAME}; }}
    }}""")


def costs(page: Page, editor: Lsp) -> dict[str, float]:
    """Of each action, in milliseconds a frame."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def cost(action: Callable[[], None]) -> float:
        page.get_by_role("button", name="Clear").click()
        page.wait_for_selector("#list[aria-busy=false]")
        page.locator("#list").press("End")
        began = busy()
        action()
        return (busy() - began) * 1000 / FRAMES

    def arriving() -> None:
        count = page.evaluate("traffic.end")
        for _ in range(FRAMES):
            hover(editor)
            count += 2
            page.evaluate(ARRIVAL, count)

    found = {name: cost(functools.partial(repeat, page, action)) for name, action in ACTIONS.items()}
    return found | {"following new messages": cost(arriving)}


def search(page: Page) -> None:
    page.evaluate(f"""async () => {{
        const text = Object.assign(document.querySelector("[name=text]"), {{value: "answer 12345 "}});
        text.dispatchEvent(new Event("input", {{bubbles: true}}));
        while (document.querySelectorAll("#rows .row").length !== 1) await {NEXT_FRAME};
    }}""")


def load(page: Page, url: str) -> None:
    page.goto(url)
    page.wait_for_selector("#status.live", timeout=300_000)


def main() -> None:
    table = Table("The traffic page")
    with scratch() as folder, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        with started("--web-ui-port", str(port := free_port())) as editor, started() as plain:
            url = f"http://127.0.0.1:{port}/conformance?token={(folder / 'home/token').read_text().strip()}"
            for _ in range(FEW // 2):
                hover(editor)
            load(page, url)
            few = costs(page, editor)

            def round_trip(editor: Lsp) -> float:
                return statistics.median(seconds(lambda: hover(editor)) for _ in range(100))

            shown, bare = medians(15, lambda: round_trip(editor), lambda: round_trip(plain))
            for _ in range((MANY - FEW) // 2 - 1500):
                hover(editor)
            loading = seconds(lambda: load(page, url))
            many = costs(page, editor)
            searching = seconds(lambda: search(page))
    for name, cost in many.items():
        measured = f"{cost:.1f} ms a frame, {cost / few[name]:.1f} times that with {FEW}"
        table.row(f"{name}, with {MANY:,} messages", measured, f"{FRAME_MS:.1f} ms", cost <= FRAME_MS)
    table.row(f"a search's result among {MANY:,}", f"{searching * 1000:.0f} ms", "300 ms", searching <= 0.3)
    table.row(f"loading {MANY:,} messages", f"{loading:.1f} s", "5 s", loading <= 5)
    measured = f"{shown / bare:.2f} times ({shown * 1000:.3f} against {bare * 1000:.3f} ms)"
    table.row("a round trip through the proxy, with the page open and without", measured, "1.25", shown <= 1.25 * bare)
    table.finish()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


if __name__ == "__main__":
    main()
