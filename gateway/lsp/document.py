"""A file's text as a server has it."""

from pathlib import Path

import msgspec

from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Position, Text


class Document(msgspec.Struct, frozen=True, weakref=True):
    """A file's text as a server has it at one moment."""

    path: Path
    uri: str
    text: Text
    language_id: str
    version: int

    def params(self, position: Position | None = None) -> Json:
        """The params that name this document, and a position in it."""
        return {"textDocument": {"uri": self.uri}} | ({} if position is None else {"position": position})
