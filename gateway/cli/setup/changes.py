"""Writing an agent's files, and restoring them. No file is touched until all of them are known to take the change.

Each write leaves a receipt in the gateway's home. While a file is as we left it, the receipt gives back the user's own
bytes. Once the user has changed it, our parts are spliced out, and the receipt says which ones the user had before.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec

from gateway.cli.setup import installation
from gateway.cli.setup.agents import Agent
from gateway.cli.setup.files import File
from gateway.cli.setup.parts import Unfit, Wanted
from gateway.protocol.errors import GatewayError
from gateway.runtime import home

_BOM: Final = "\ufeff"


class _Receipt(msgspec.Struct):
    before: str | None
    """The file without what we wrote; None if there was none."""
    digest: str = ""
    """The digest of the file as we left it."""
    new_folders: int = 0


class _Copy:
    """One of an agent's files as it is on the disk."""

    def __init__(self, file: File, root: Path) -> None:
        self.file, self.path = file, file.path(root)
        self.receipt_path = Path(home.path(), "setup", _digest(os.path.realpath(self.path)))
        try:
            self.text = self.path.read_bytes().decode() if self.path.exists() else None
        except (OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise GatewayError(f"cannot read {self.path}: {reason}") from None
        self.body = (self.text or "").removeprefix(_BOM)
        self.receipt: _Receipt | None = None
        if self.text is not None:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                self.receipt = msgspec.json.decode(self.receipt_path.read_bytes(), type=_Receipt)
        missing = sum(not folder.exists() for folder in self.path.parents)
        self.new_folders = self.receipt.new_folders if self.receipt else missing
        """How many of the folders above the file are there, or will be, only for its sake."""

    def with_ours(self, wanted: Wanted) -> str | None:
        with self.explaining():
            return self._whole(self.file.added(self.body, wanted)) or self.text

    def without_ours(self, wanted: Wanted) -> str | None:
        receipt = self.receipt or _Receipt(None)
        if self.text is None or receipt.digest == _digest(self.text):
            return receipt.before
        with self.explaining():
            left = self.file.removed(self.body, wanted, (receipt.before or "").removeprefix(_BOM))
        was_all_ours = left != self.body and "".join(left.split()) in ("", "{}") and receipt.before is None
        return None if was_all_ours and not self.path.is_symlink() else self._whole(left)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except Unfit as error:
            raise GatewayError(f"nothing was written, because of {self.path}: {error}") from None

    def _whole(self, body: str) -> str:
        return _BOM + body if (self.text or "").startswith(_BOM) else body


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def write(agent: Agent, root: Path, wanted: Wanted) -> Iterator[str]:
    """Put our parts into an agent's files, with a line on each."""
    copies = [_Copy(file, root) for file in agent.files]
    with copies[0].explaining():
        earlier = agent.server.options(agent.main_file.load(copies[0].body)) or ()
    wanted = msgspec.structs.replace(wanted, options=_combined(earlier, wanted.options))
    texts = _checked({copy: copy.with_ours(wanted) for copy in copies})
    users = {copy: copy.without_ours(wanted) if copy.receipt else copy.text for copy in copies}
    home.private()
    for copy, text in texts.items():
        if text is not None and text != copy.text:
            receipt = _Receipt(users[copy], _digest(text), copy.new_folders)
            installation.replace_file(copy.receipt_path, msgspec.json.encode(receipt))
            installation.replace_file(copy.path, text.encode())
            yield f"wrote {copy.path}"
        elif text is not None:
            yield f"{copy.path} has these settings already"


def remove(agent: Agent, root: Path, wanted: Wanted) -> Iterator[str]:
    """Take our parts out of an agent's files, with a line on each."""
    copies = [_Copy(file, root) for file in agent.files]
    for copy, text in _checked({copy: copy.without_ours(wanted) for copy in copies}).items():
        if text == copy.text:
            yield f"{copy.path} has nothing of ours"
        elif text is None:
            installation.delete_file(copy.path, copy.new_folders)
            yield f"deleted {copy.path}"
        else:
            installation.replace_file(copy.path, text.encode())
            yield f"restored {copy.path}"
        with contextlib.suppress(OSError):
            copy.receipt_path.unlink()
        if (left := _Copy(copy.file, root)).without_ours(wanted) != left.text:
            yield "  It had settings for the gateway before. To take those out too, run this again."


def _checked(texts: dict[_Copy, str | None]) -> dict[_Copy, str | None]:
    for copy, text in texts.items():
        if text != copy.text:
            installation.check_writable(copy.path)
    return texts


def _combined(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The old options and the new. One that is given anew replaces the old ones of its name."""
    kept, keeps = [], True
    for word in old:
        if word.startswith("--"):
            keeps = word.partition("=")[0] not in new
        if keeps:
            kept.append(word)
    return [*kept, *new]
