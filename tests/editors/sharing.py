"""The other users of an editor's server."""

import json

from tests.support import McpProcess, cli


class Agent(McpProcess):
    def __init__(self, sample, root):
        super().__init__("mcp", "--server", sample.server, cwd=root)
        self.initialize()

    def call(self, tool, /, **arguments):
        """It calls again when it is told to, as it is on a machine so busy that a deadline passes."""
        while (text := super().call(tool, **arguments)).startswith("incomplete: ") and "; call again" in text:
            print(text)
        return text


def running_servers():
    """The process id of each server of the test's daemon, and how many editors it has."""
    (daemon,) = json.loads(cli("status", "--json").stdout)
    return {server["pid"]: server["editors"] for server in daemon["servers"]}
