"""The command lines that clients wait for, read without typer. It gets all others, and explains what is wrong."""

from typing import Any, Final

_SHARED: Final = ("--plugins", "--config", "--root")
_OF_AN_AGENT: Final = (*_SHARED, "--server", "--log-level")
_FLAGS: Final = {"lsp": ("--stdio",), "call": ("--read-only", "--json")}
_LEVELS: Final = (None, "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


def plugin_names(given: str | None) -> list[str] | None:
    """The names in the value of `--plugins`."""
    return None if given is None else [name.strip() for name in given.split(",") if name.strip()]


def parse(command: str, arguments: list[str]) -> tuple[list[str], dict[str, Any]] | None:
    """The words that are no options, and the options by name; None if the line is not a plain and right one."""
    given: dict[str, Any] = {"use": []}
    words, rest = [], iter(arguments)
    for argument in rest:
        option, equals, attached = argument.partition("=")
        name = option[2:].replace("-", "_")
        if option in (_SHARED if command == "lsp" else _OF_AN_AGENT):
            if (value := attached if equals else next(rest, None)) is None:
                return None
            if option == "--server":
                given["use"].append(value)
            else:
                given[name] = value
        elif argument in _FLAGS.get(command, ("--read-only",)):
            given[name] = True
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    has_its_words = bool(words) if command == "call" else len(words) == (command == "lsp")
    return (words, given) if has_its_words and given.get("log_level") in _LEVELS else None
