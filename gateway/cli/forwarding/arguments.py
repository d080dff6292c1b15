"""The command lines that clients wait for, read without typer. It gets all others, and explains what is wrong."""

from typing import Any, Final

_SHARED: Final = ("--plugins", "--config", "--root")
_WITH_VALUE: Final = dict.fromkeys(["mcp", "serve"], (*_SHARED, "--server", "--log-level")) | {"lsp": _SHARED}
_LEVELS: Final = (None, "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


def plugin_names(given: str | None) -> list[str] | None:
    """Those in the value of `--plugins`."""
    return None if given is None else [name.strip() for name in given.split(",") if name.strip()]


def parse(command: str, arguments: list[str]) -> dict[str, Any] | None:
    """The arguments of `forward`; None if the line is not a plain and right one."""
    parsed: dict[str, Any] = {"use": []}
    names, rest = [], iter(arguments)
    for argument in rest:
        option, equals, attached = argument.partition("=")
        if option in _WITH_VALUE[command]:
            if (value := attached if equals else next(rest, None)) is None:
                return None
            if option == "--server":
                parsed["use"].append(value)
            else:
                parsed[option[2:].replace("-", "_")] = value
        elif argument == "--read-only" and command != "lsp":
            parsed["read_only"] = True
        elif not argument.startswith("-"):
            names.append(argument)
        elif (command, argument) != ("lsp", "--stdio"):
            return None
    is_right = len(names) == (command == "lsp") and parsed.get("log_level") in _LEVELS
    return parsed | {"server": next(iter(names), None)} if is_right else None
