"""The client who is asking. Both protocols share this, since a client's project and environment choose its servers."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from gateway.runtime.heads import GitHead, head_of
from gateway.runtime.logs import LogLevel


class Client(msgspec.Struct, eq=False, kw_only=True, weakref=True):
    """One connection's options and state. It can be the key of a `WeakKeyDictionary`."""

    name: str = "client"
    root: Path | None = None
    """The root that `--root` or `start_lsp` has set."""
    root_is_fixed: bool = False
    mcp_roots: Sequence[Path] = ()
    """The MCP roots that the client last reported."""
    cwd: Path = msgspec.field(default_factory=Path.cwd)
    env: Mapping[str, str] = msgspec.field(default_factory=lambda: dict(os.environ))
    use: Sequence[str] = ()
    """The servers that `--server` names."""
    read_only: bool = False
    log_level: LogLevel | None = None
    """The lowest level of log messages that the client wants as notifications; None if it wants none."""
    arrived: float = msgspec.field(default_factory=time.time)
    _heads: dict[Path, GitHead] = {}

    def heads(self, folder: Path) -> tuple[GitHead, GitHead] | None:
        """The HEAD of a folder's checkout when this client first came to it, and now. None outside a checkout."""
        now = head_of(folder)
        return (self._heads.setdefault(now.top, now), now) if now else None
