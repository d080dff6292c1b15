"""Serena, with the project indexed beforehand and trusted, little logging, and no dashboard or usage report.

It is told the encoding and the line ending of the files that it is to edit, and two agents share one Serena over HTTP,
as its manual advises. It looks for changed files by itself.
"""

import json
import re
import shutil
import socket
import subprocess
import time
from http.client import HTTPConnection
from typing import Any

from benchmarks.measure import Mcp
from benchmarks.peers.contestant import PEERS, Bridge, Symbol, listing

_SERENA = PEERS / "serena/bin/serena"


class _HttpAgent:
    """A session of MCP over Streamable HTTP."""

    def __init__(self, port: int) -> None:
        self._port, self._id = port, 0
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        who = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": who})
        self._post({"method": "notifications/initialized"})

    def request(self, method: str, params: object) -> Any:
        self._id += 1
        events = self._post({"id": self._id, "method": method, "params": params})
        message = json.loads(re.findall(r"(?m)^data: (.*)", events)[-1])
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def _post(self, message: dict[str, object]) -> str:
        connection = HTTPConnection("127.0.0.1", self._port)
        connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | message), self._headers)
        with connection.getresponse() as response:
            if session := response.getheader("Mcp-Session-Id"):
                self._headers["Mcp-Session-Id"] = session
            return response.read().decode()


class Serena(Bridge):
    name = "Serena"
    _port = 0

    def install(self) -> None:
        self.environment["SERENA_USAGE_REPORTING"] = "false"
        settings = {
            "agent_interface": "tools",
            "web_dashboard": False,
            "log_level": 40,
            "projects": [],
            "trusted_project_path_patterns": [str(self.root)],
            "ls_specific_settings": {self.setup.language: {"ls_path": shutil.which(self.setup.command[0])}},
        }
        (self.home / ".serena").mkdir()
        (self.home / ".serena/serena_config.yml").write_text(json.dumps(settings))
        index = self.command(_SERENA, "project", "index", "--language", self.setup.language, self.root)
        subprocess.run(index, check=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)

    def _server(self) -> list[object]:
        return [_SERENA, "start-mcp-server", "--project", self.root, "--context", "claude-code"]

    def start(self) -> None:
        self.spawn(*self._server())

    def join(self) -> None:
        if not self.pid:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self._port = free.getsockname()[1]
            address = ["--transport", "streamable-http", "--host", "127.0.0.1", "--port", self._port]
            command, quiet = self.command(*self._server(), *address), subprocess.DEVNULL
            self.pid = subprocess.Popen(command, cwd=self.root, stdin=quiet, stdout=quiet, stderr=quiet).pid
        while True:
            try:
                self.request = _HttpAgent(self._port).request
                return
            except ConnectionRefusedError:
                time.sleep(0.1)

    def expect(self, encoding: str, newline: str) -> None:
        if self.setup.language == "python":
            encoding = "utf-8"  # Pyright counts a BOM as a column, so Serena is right only if it keeps it in the text.
        settings = {"encoding": encoding, "line_ending": "crlf" if newline == "\r\n" else "lf"}
        self.stop()
        (self.root / ".serena/project.local.yml").write_text(json.dumps(settings))
        self.start()

    def fewest_tools(self) -> str:
        """Its other interface is a Python REPL, whose functions the agent looks up by calls."""
        with Mcp(self.command(*self._server(), "--agent-interface", "REPL"), self.root) as repl:
            return listing(repl.initialize().request("tools/list"))

    def hover(self, symbol: Symbol) -> str:
        return self.call("find_symbol", name_path_pattern=symbol.name, relative_path=symbol.file, include_info=True)

    def references(self, symbol: Symbol) -> str:
        return self._about("find_referencing_symbols", symbol)

    def places(self, references: str) -> list[tuple[str, int]]:
        return [
            (file, int(line) + 1)
            for file, kinds in json.loads(references).items()
            for users in kinds.values()
            for user in users
            for line in re.findall(r"(?m)^  > *(\d+):", user["content_around_reference"])
        ]

    def diagnostics(self, file: str) -> str:
        return self.call("get_diagnostics_for_file", relative_path=file)

    def checked(self, file: str) -> str:
        return self.call("get_diagnostics_for_file", relative_path=file, min_severity=1)

    def errors(self, diagnostics: str) -> list[int]:
        by_symbol = (severities.get("Error", {}) for severities in json.loads(diagnostics).values())
        return [each["range"]["start"]["line"] + 1 for group in by_symbol for own in group.values() for each in own]

    def rename(self, symbol: Symbol, new_name: str) -> str:
        return self._about("rename_symbol", symbol, new_name=new_name)

    def _about(self, tool: str, symbol: Symbol, **arguments: object) -> str:
        """Overloads have a number in their name path, which an agent learns from the first call's error."""
        path = "/".join(["", *symbol.owners, symbol.name])
        try:
            return self.call(tool, name_path=path, relative_path=symbol.file, **arguments)
        except RuntimeError as error:
            if f"{symbol.name}[0]" not in str(error):
                raise
        return self.call(tool, name_path=f"{path}[0]", relative_path=symbol.file, **arguments)
