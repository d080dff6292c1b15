"""What a server needs beyond the protocol, as code; and the link through which that code reaches the server."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Final, Protocol

import msgspec

from gateway.lsp.document import Document
from gateway.protocol.jsonrpc import Json
from gateway.runtime.tree import Change

_ARITY: Final = re.compile(r"(?<=[^\s\d])/\d{1,3}$")  # As in `total/1`.


class Toolchain(msgspec.Struct, frozen=True):
    """What a server needs to know about one project's compiler and dependencies."""

    env: Mapping[str, str] = {}
    initialization_options: Mapping[str, Any] = {}
    identity: str = ""
    """Clients whose toolchains differ in this do not share a server."""
    marks: Sequence[Path] = ()
    """Paths outside the watched tree. When one changes, a dependency has, and the server starts again."""
    about: str = ""
    """For people: the compiler or the environment that judges."""
    gap: str = ""
    """Why no report on this project can be relied on."""


class Report(msgspec.Struct, frozen=True):
    """The diagnostics of one document."""

    items: list[Json]
    gap: str | None = None
    """Why they may not be whole."""
    skipped: str | None = None
    """Why the server does not check this file at all."""


class Link(Protocol):
    """One process of a server. Whatever waits on it raises `Disconnected` when the process ends."""

    root: Path
    env: Mapping[str, str]
    initialization_options: Mapping[str, Any]

    @property
    def disk_epoch(self) -> int:
        """Rises when the server is told of a write."""

    @property
    def file_list_epoch(self) -> int:
        """Rises when the server is told of a file that was created or deleted."""

    def serves(self, path: Path) -> bool:
        """Whether a file is in one of the server's languages."""

    def request(self, method: str, params: Any = None) -> Awaitable[Any]:
        """Send a request at once. Await what this returns, if the result matters."""

    def notify(self, method: str, params: Any = None) -> None: ...

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for a condition that the server's messages bring about."""

    def documents(self) -> list[Document]:
        """Those that are open."""

    def resend(self, document: Document) -> None:
        """Send an open document again, as a new version."""

    def reopened(self, document: Document) -> Document:
        """A document, closed and opened again if anything has changed since it was opened."""

    def save(self, document: Document) -> None: ...

    def outdate(self) -> None:
        """Say that what the server has reported so far may no longer hold."""

    def restart_on_change(self, paths: Iterable[Path]) -> None:
        """Add to the toolchain's `marks`."""

    async def diagnostics(self, document: Document) -> list[Json]:
        """By pull, push or both, as the server's description says."""

    async def pull(self, document: Document) -> list[Json]: ...

    async def pushed(self, document: Document) -> list[Json]:
        """Wait for the push about this text."""

    def last_push(self, path: Path) -> list[Json] | None:
        """The last push about a file, whatever text it is about; None if there was none."""

    def push_count(self, path: Path) -> int:
        """How many pushes about a file have come from this process."""

    def has_pushed(self, words: str) -> bool:
        """Whether the last push about any file holds these words, which must need no escape in JSON."""


class Adapter:
    """A server's quirks. Override what your server needs. There is one instance for each process.

    No method that is not `async` may wait: no request comes between its messages.
    """

    options_without_editor: ClassVar[Mapping[str, Any]] = {}
    """Initialization options that would change what an editor gets, and so are given only while none is attached."""

    versions_pushes: ClassVar[bool] = False
    """Whether its verdicts always name a version. Otherwise that is known only once one has."""

    reopens_unreported: ClassVar[bool] = False
    """Whether a document gets a new text by being closed and opened, until the first push about it has come."""

    def __init__(self, link: Link) -> None:
        self.link = link

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        """The folder of a file's project, among the `folders` above the file, the nearest first.

        By default it is the one that asks for the server, or else the root.
        """
        return None

    @classmethod
    def wanted(cls, folder: Path) -> bool:
        """Whether a file that matches `asked_by` really asks for the server, for the code in this folder."""
        return True

    @classmethod
    def command(cls, found: list[str], project: Path, env: Mapping[str, str]) -> list[str]:
        """What to run in place of the description's command, whose program is `found`.

        Raises a `GatewayError` that names what else is not installed.
        """
        return found

    @classmethod
    def toolchain(cls, project: Path, env: Mapping[str, str]) -> Toolchain:
        """A project's compiler and dependencies, for a client with that environment. It must be quick."""
        return Toolchain()

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        """More environment variables for a process that is about to start. It runs in a thread, and may be slow."""
        return {}

    @classmethod
    def extended(cls, name: str, folder: Path) -> Iterable[Path]:
        """The files that a settings file in `folder` may mean by a name that stands after one of `extends`."""
        return [folder / name]

    @classmethod
    def steady(cls, item: Json) -> Json:
        """A diagnostic without what can vary while the problem stays the same. By this it is known as an old one."""
        return item

    @classmethod
    def symbol_name(cls, label: str) -> tuple[str, bool]:
        """The name, maybe dotted, in a label of the server's outline; and whether that entry defines it."""
        return _ARITY.sub("", label.partition("(")[0]) or label, True

    def started(self) -> None:
        """Called after the handshake, before any document is opened."""

    def opening(self, path: Path) -> None:
        """Called before a document is opened."""

    def rewritten(self, document: Document) -> None:
        """Called after an open document was sent again, or was opened with a text that is not the disk's."""

    def notified(self, method: str, params: Any) -> None:
        """Called with each notification of the server, other than its diagnostics."""

    def is_ready(self) -> bool:
        """Whether the server has loaded the project."""
        return True

    def is_behind(self) -> bool:
        """Whether the server may not have taken in all that it was told. If so, a request waits for `catch_up`."""
        return False

    async def catch_up(self) -> None:
        """Wait until the server has taken in all that it was told."""

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        """Whether one of these changes is such that only a new process takes it in."""
        return False

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Called with all changes on disk, after the server has been told of those that it asked for."""

    async def diagnostics(self, document: Document) -> Report:
        """The diagnostics of an open document, true of the project as it is now."""
        return self.reviewed(Report(await self.link.diagnostics(document)))

    def reviewed(self, report: Report) -> Report:
        """A report that the gateway has got by itself, as it is to be given. Unused if `diagnostics` is overridden."""
        return report

    def may_skip(self, path: Path) -> bool:
        """Whether its settings may keep it from checking a file. If so, a deliberate error shows whether they do."""
        return False

    def surveys(self, path: Path) -> bool:
        """Whether its answer to `workspace/diagnostic`, if it offers that, covers a file that it does not skip."""
        return False

    async def unopened(self, path: Path) -> Report | None:
        """The diagnostics of a file as the project's build takes it, if the server gives them while it is closed."""
        return None

    def preface(self, document: Document) -> str:
        """A line to put before a document's text, if the server finds all of its errors only then."""
        return ""

    async def overlooked(self, document: Document) -> Callable[[Path], bool] | None:
        """A test for the files that a search for uses, begun in `document`, overlooks unless they are open."""
        return None

    async def outline(self, document: Document) -> list[Json] | None:
        """In place of its answer to `textDocument/documentSymbol`; None to ask it."""
        return None

    async def has_guessed(self, params: Json) -> bool:
        """Whether the definition that it gave for a position only has the same spelling."""
        return False

    def can_replace(self, path: Path) -> bool:
        """Whether `replace` works for a file in a language that the server only imports."""
        return False

    def replace(self, path: Path, text: str | None) -> None:
        """Have the server read a text in place of such a file; with None, the disk again."""

    def trial_caveat(self, path: Path) -> str | None:
        """Why the server may not judge the project by a text of this file that is not on the disk."""
        return None
