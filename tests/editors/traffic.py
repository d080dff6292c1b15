"""The trace of an editor's session, read while it is written. The bench waits for messages, never for time."""

import json

from tests.daemon.serving import eventually
from tests.support import GATEWAY


class Traffic:
    def __init__(self, folder, name):
        self.trace, self.report = folder / f"{name}.jsonl", folder / f"{name}.json"
        self._entries, self._read = [], 0

    def command(self, *server):
        """What records it: the conformance proxy before a server, or without one the conformance server."""
        files = ["--record", str(self.trace), "--report", str(self.report)]
        return [GATEWAY, "conformance", *(["proxy", *files, "--", *server] if server else ["server", *files])]

    def entries(self):
        data = self.trace.read_bytes()[self._read :] if self.trace.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        self._read += len(whole)
        self._entries += map(json.loads, whole.splitlines())
        return self._entries

    def mark(self):
        return len(self.entries())

    def sent(self, side, method, since=0):
        """The requests or notifications of that method; with None, the responses."""
        messages = [
            each["message"] for each in self.entries()[since:] if each.get("from") == side and "message" in each
        ]
        return [message for message in messages if message.get("method") == method]

    def response(self, method, since=0):
        """To the editor's latest request of that method, if there is one and it has been answered."""
        latest = [request["id"] for request in self.sent("client", method, since)][-1:]
        return next((each for each in self.sent("server", None, since) if each["id"] in latest), None)

    def findings(self):
        """Once the session has ended."""
        eventually(self.report.exists)
        return json.loads(self.report.read_text())
