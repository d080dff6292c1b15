"""What the page's tests share: commands that serve it, and traffic to show."""

import json
import re
import subprocess
import sys
import tempfile
import time

from tests.support import GATEWAY

URI = "file:///project/a.py"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# A server that writes the bytes in each `say` notification, so that a test plays both sides.
PUPPET = [
    sys.executable,
    "-c",
    """
import json, sys
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header[15:])))
    sys.stdout.buffer.write(message.get("say", "").encode())
    sys.stdout.flush()
""",
]


class Command:
    """`gateway` with these arguments, for the length of a block. `url` is the address that it gave."""

    def __init__(self, *arguments, **options):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self.process = subprocess.Popen([GATEWAY, *map(str, arguments)], **pipes | options)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()
        self._log.close()

    @property
    def log(self):
        with open(self._log.name) as log:
            return log.read()

    def said(self, pattern):
        eventually(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found[1]

    @property
    def url(self):
        return self.said(r"the traffic page is at (\S+)\n")

    def send(self, message, reply=b""):
        """As an editor, through a proxy to `PUPPET`. The reply must come back byte for byte."""
        reply = reply if isinstance(reply, bytes) else framed(reply)
        self.process.stdin.write(framed(message | {"say": reply.decode()} if reply else message))
        self.process.stdin.flush()
        assert self.process.stdout.read(len(reply)) == reply


def eventually(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def framed(message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def hover(id, line=0):
    params = {"textDocument": {"uri": URI}, "position": {"line": line, "character": 0}}
    return {"id": id, "method": "textDocument/hover", "params": params}


def log(text):
    return {"method": "window/logMessage", "params": {"type": 3, "message": text}}


def opening(text="total = 1\n"):
    document = {"uri": URI, "languageId": "python", "version": 1, "text": text}
    hello = {"processId": 1, "rootUri": None, "capabilities": {}}
    return [
        (0.0, "client", {"id": 0, "method": "initialize", "params": hello}),
        (0.1, "server", {"id": 0, "result": {"capabilities": {"hoverProvider": True, "textDocumentSync": 2}}}),
        (0.2, "client", {"method": "initialized", "params": {}}),
        (0.3, "client", {"method": "textDocument/didOpen", "params": {"textDocument": document}}),
    ]


def write_trace(path, messages, ends=True):
    lines = [{"t": t, "from": side, "message": {"jsonrpc": "2.0", **message}} for t, side, message in messages]
    ending = [{"t": lines[-1]["t"], "event": "closed"}] * ends
    path.write_text("".join(json.dumps(line) + "\n" for line in lines + ending))
    return path


def rows(page):
    return page.locator("#rows .row")


def methods(page):
    return page.locator("#rows .what .code")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download trace").click()
    return download.value.path()
