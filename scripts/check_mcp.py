"""Run the official MCP conformance suite against a gateway, in each era. Every scenario that it scores must pass."""

import os
import re
import subprocess
import sys
import tempfile

from tests.daemon.serving import Daemon
from tests.support import TOOLS

REQUIRED = {"2026-07-28": 37, "2025-11-25": 30}


def passes(command: list[str], revision: str, folder: str) -> bool:
    run = subprocess.run([*command, "--requirements", revision], cwd=folder, capture_output=True, text=True)
    summary, _, not_scored = run.stdout.partition("=== SUMMARY ===")[2].partition("Not scored")
    marks = re.findall(r"^(\S) ([\w-]+):", summary, re.M)
    scored = {name: mark == "✓" for mark, name in marks if f" {name} (" not in not_scored}
    print(f"MCP {revision}: {sum(scored.values())} of {len(scored)}")
    if run.returncode or list(scored.values()) != [True] * REQUIRED[revision]:
        print(run.stdout, run.stderr, f"expected {REQUIRED[revision]} of {REQUIRED[revision]}", sep="\n")
        return False
    return True


def main() -> int:
    node, suite = TOOLS / "bin/node", TOOLS / "mcp-suite/node_modules/@modelcontextprotocol/conformance/dist/index.js"
    if not (node.exists() and suite.exists()):
        print("skipped: the MCP conformance suite needs Node 22 or later, which `make tools` takes from conda-forge")
        return 1 if os.environ.get("CI") else 0
    with tempfile.TemporaryDirectory(prefix="gw-") as home:
        os.environ["GATEWAY_HOME"] = home
        with Daemon("--port", 0, "--no-auth", "--plugins", "official") as daemon:  # The suite cannot send a token.
            command = [str(node), str(suite), "server", "--url", f"http://127.0.0.1:{daemon.port}/mcp"]
            results = [passes(command, revision, home) for revision in REQUIRED]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
