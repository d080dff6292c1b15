"""The command line. This module imports nothing, so that a command pays only for what it uses."""


def main() -> None:
    from gateway.cli.app import run

    run()
