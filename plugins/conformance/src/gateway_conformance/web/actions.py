"""All that the page can ask of the console. None has a command in it: a server is named, and looked up."""

from typing import Annotated, Literal

import msgspec

from gateway.api import Range
from gateway_conformance.spec.templates import Preset

_Count = Annotated[int, msgspec.Meta(ge=0)]


class Point(msgspec.Struct):
    """A position, counted in UTF-16."""

    line: _Count
    character: _Count


class Span(msgspec.Struct):
    start: Point
    end: Point

    @property
    def range(self) -> Range:
        start, end = self.start, self.end
        return {
            "start": {"line": start.line, "character": start.character},
            "end": {"line": end.line, "character": end.character},
        }


class _Action(msgspec.Struct, tag=str.lower, forbid_unknown_fields=True):
    pass


class Start(_Action):
    server: str


class Stop(_Action):
    kills: bool = False
    """Whether to kill the server at once, as when an orderly end takes too long."""


class Capabilities(_Action):
    """Asks for params of `initialize`."""

    server: str
    preset: Preset
    encoding: Literal["utf-8", "utf-16", "utf-32"]


class Initialize(_Action):
    params: str


class Files(_Action):
    """Asks for the project's source files."""


class Open(_Action):
    path: str
    language: str


class Change(_Action):
    uri: str
    revision: int
    span: Span
    text: str


class Close(_Action):
    uri: str


class Template(_Action):
    method: str
    optional: bool
    uri: str
    span: Span


class Send(_Action):
    method: str
    params: str
    is_request: bool


class Answer(_Action):
    line: int
    """The request's line in the trace. Its id would not do, since a browser rounds large numbers."""
    key: Literal["result", "error"]
    value: str


class Automate(_Action):
    """Whether the server's requests get the usual answer at once."""

    on: bool


Action = Start | Stop | Capabilities | Initialize | Files | Open | Change | Close | Template | Send | Answer | Automate
