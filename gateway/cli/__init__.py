"""The command line. Nothing is imported until the command is known, so that each pays only for what it uses."""

import io
import sys

from gateway.protocol.errors import GatewayError, UsageError


def main() -> None:
    try:
        if sys.argv[1:2] in (["mcp"], ["lsp"]):
            from gateway.cli.forwarding import arguments, forwarder

            if parsed := arguments.parse(sys.argv[1], sys.argv[2:]):
                sys.exit(forwarder.forward(**parsed))
        if sys.argv[1:2] == ["serve"]:
            from gateway.cli import launching
            from gateway.cli.forwarding import arguments

            if launching.stdin_is_a_client() and (parsed := arguments.parse("serve", sys.argv[2:])):
                launching.serve_plainly(parsed)
                return
        from gateway.cli.app import app

        if isinstance(sys.stdout, io.TextIOWrapper):  # An answer may hold what the locale cannot.
            sys.stdout.reconfigure(errors="backslashreplace")
        app(prog_name="gateway")
    except GatewayError as error:
        print(f"gateway: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
