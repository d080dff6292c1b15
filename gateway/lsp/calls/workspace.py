"""One client's view of its project for the length of one call: files, servers, and the one way to write."""

import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final, TypeVar

import trio

from gateway.lsp.calls import roots
from gateway.lsp.calls.leases import Leases
from gateway.lsp.calls.plans import Plan
from gateway.lsp.calls.selection import NoServer, Selection, seat_of
from gateway.lsp.calls.server import Server
from gateway.lsp.calls.state import CallState
from gateway.lsp.calls.survey import Assignment, survey
from gateway.lsp.calls.writer import Writer
from gateway.lsp.description import LanguageServer
from gateway.lsp.freshness.settings_chain import chain
from gateway.lsp.process.capabilities import PULL
from gateway.lsp.process.pool import Pool, Project, ServerStatus
from gateway.protocol.errors import GatewayError, Incomplete
from gateway.protocol.globs import glob_matches
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Text
from gateway.protocol.uris import as_path, uri_to_path
from gateway.runtime import files
from gateway.runtime.clients import Client
from gateway.runtime.history import Writes
from gateway.runtime.search import has_word
from gateway.syntax.language import Language
from gateway.syntax.languages import Languages

T = TypeVar("T")

_WRAP_UP_SECONDS: Final = 5


class Workspace:
    """One client's project, for one call.

    A function gets one by annotating a parameter with this type, or from `Host.lease`.
    """

    def __init__(self, pool: Pool, client: Client, progress: Callable[[str], None]) -> None:
        self.client = client
        self.progress = progress
        self._pool = pool
        self._state = pool.state_of(client)
        self._roots = self._state.roots_from(client)
        self._call = CallState(pool, client, self._roots)
        self.deadline = self._call.deadline
        """The call's deadline, on trio's clock. A wait for a server that passes it raises `Incomplete`."""
        self._leases = Leases(self._call, progress)
        self._selected: tuple[Path, Selection] | None = None
        self._writer = Writer(self._call, self._leases.servers.values(), self.root_of)

    @property
    def caveats(self) -> list[str]:
        """Reasons why the answer may lack something. The gateway puts them in its first line, after `incomplete:`."""
        return self._call.caveats

    @caveats.setter
    def caveats(self, caveats: list[str]) -> None:
        self._call.caveats = caveats

    @property
    def root(self) -> Path:
        if not self._roots:
            advice = "give an absolute file_path, or name a root with start_lsp or, on the command line, with --root"
            raise GatewayError(f"there is no project root here, as in the home folder and those above it: {advice}")
        return self._roots[0]

    @property
    def roots(self) -> list[Path]:
        """All of the client's roots. `root` is the first."""
        return [self.root, *self._roots[1:]]

    @property
    def has_root(self) -> bool:
        """Whether the client has a project.

        It has none if it was started in `/` or the home folder, which are never indexed.
        """
        return bool(self._roots)

    def move_root(self, folder: Path) -> None:
        if not folder.is_dir():
            raise GatewayError(f"no such folder: {folder}")
        if self.client.root_is_fixed and not files.inside(folder, self.root):
            raise GatewayError(f"--root has fixed the root at {self.root}: name a file or folder under it")
        if not self.client.root_is_fixed:
            self.client.root, self._roots, self._selected = folder, [folder], None
            self._call.roots = self._roots

    def path(self, file_path: str, *, follow: bool = True) -> Path:
        """The path for a tool's argument, in the one form by which we know that file.

        A relative `file_path` starts at the root.
        """
        if "\0" in file_path:
            raise GatewayError("a path cannot hold a NUL character")
        if file_path.startswith("file:"):
            file_path = str(uri_to_path(file_path) or file_path)
        if file_path.startswith("~"):
            file_path = os.path.expanduser(file_path)
        if self._roots and (plain := roots.plainly_under(self._roots[0], file_path)):
            return plain
        given = file_path if os.path.isabs(file_path) else f"{self.root}/{file_path}"
        folder, _, name = given.rstrip("/").rpartition("/")
        is_whole = follow or name in ("", ".", "..")
        real = as_path(os.path.realpath(given)) if is_whole else Path(os.path.realpath(f"{folder}/"), name)
        if (
            self._roots
            and not files.inside(real, self.root)
            and files.inside(linked := Path(os.path.normpath(given)), self.root)
        ):
            # A link that leads out of the project counts as a part of the project.
            return linked if linked.resolve() == real else real
        return real

    def name(self, path: Path) -> str:
        """A path as answers show it: relative to the root, if it lies inside."""
        return self._call.name(path)

    def text(self, path: Path) -> Text:
        """A file's text, to quote from: an editor's unsaved one, or else the disk's."""
        return self._call.text(path)

    def unsaved(self) -> list[Path]:
        """The project's files for which servers have an editor's unsaved text in place of the disk's."""
        if not (unsaved := self._pool.buffers.unsaved_paths()):
            return []
        ours = [*self._roots, *(server.root for server in self._leases.servers.values())]
        return [path for path in unsaved if any(files.inside(path, root) for root in ours)]

    def root_of(self, path: Path) -> Path:
        """The root of the project that holds a file or folder."""
        for root in self._roots:
            if files.inside(path, root):
                return roots.root_within(path, root)
        own = self._roots[0] if self._roots else None
        if (found := roots.root_of(path, own, self._pool.choices(own or path).root_markers)) is None:
            raise GatewayError(f"{path} is in no project, and / and the home folder are never indexed: pass --root")
        return found

    def descriptions(self, root: Path) -> list[LanguageServer]:
        """All servers that are known for a project, installed or not."""
        return list(self._pool.choices(root).servers.values())

    def command(self, name: str, root: Path) -> list[str]:
        """What would start the server of that name for a project. Raises a `GatewayError` that says what to install."""
        env = self.client.env
        return seat_of(self._pool.choices(root).named(name), root, self._call.site(root, root), env).command(env)

    def languages(self, root: Path) -> Languages:
        """All languages that are known for a project."""
        return self._pool.choices(root).languages

    def language(self, path: Path) -> Language:
        """The language of a file. One that has none gets `plaintext`, which is data."""
        return self.languages(self.root_of(path)).of(path)

    async def settings(self, root: Path) -> dict[str, set[Path]]:
        """The project's settings files for each server, with the files that those take in, at any depth."""
        choices, env, found = self._pool.choices(root), self.client.env, list[Path]()
        for ignored in (False, True):  # Ignored files count too, since a build writes some settings files.
            named = functools.partial(glob_matches, choices.settings_pattern)
            found += await self.search(root, choices.settings_pattern, named, lambda data: True, ignored=ignored)
        own = {name: [p for p in found if each.reads_settings_from(p.name)] for name, each in choices.servers.items()}
        return await trio.to_thread.run_sync(
            lambda: {name: {*paths, *chain(choices.servers[name], paths, env)} for name, paths in own.items() if paths}
        )

    def server_names(self, path: Path) -> list[str]:
        """The servers for a file, without starting them. Raises `NoServer` if there is none."""
        if not (selection := self._selection(path)).active:
            raise NoServer(selection.refusal, selection.is_source)
        return [seat.server.name for seat in selection.active]

    def project_of(self, path: Path) -> Path:
        """The folder of the project within its root that a file belongs to, as its main server sees it."""
        return next((seat.project for seat in self._selection(path).active), self.root_of(path))

    async def servers(self, path: Path, method: str = PULL) -> list[Server]:
        """All servers for a file, the main one first, running and told of every write so far.

        Left out are the companions that are not for `method`; and, as the answer then says, those that cannot start.
        """
        return await self._leases.all(self._selection(path), method)

    async def server(self, path: Path, method: str = "") -> Server:
        """The first server for a file that supports a method; with none, the main one."""
        selection = self._selection(path)
        return await (self._leases.first(selection, method, path) if method else self._leases.main(selection))

    async def named_server(self, name: str, near: Path | None = None) -> Server:
        """The server of that name, for the project that holds `near` or else for the root."""
        root = self.root_of(near) if near else self.root
        site = self._call.site(root if near is None else near if near.is_dir() else near.parent, root)
        seat = seat_of(self._pool.choices(root).named(name), root, site, self.client.env)
        return await self._leases.lease(self._state.seats.setdefault((name, seat.root, seat.project), seat))

    async def files(self, folder: Path) -> list[Path]:
        """The files under a folder that are not ignored and are in a known language."""
        root = self.root_of(folder)
        project, choices = await self._call.project(root), self._pool.choices(root)
        paths = (
            Path(path) for path in sorted(await project.searches.paths(choices.knows)) if path.startswith(f"{folder}/")
        )
        return [path for path in paths if not project.tree.ignores(path)]

    async def listing(self, root: Path, *, ignored: bool = False) -> list[str]:
        """The paths of all of a project's files, in any language; or else of the `ignored` ones that are watched."""
        tree = (await self._call.project(root)).tree
        return [path for path in await tree.paths(bool) if tree.ignores(path) == ignored]

    async def written(self, root: Path, since: float) -> Writes:
        """The files that were written after `since`, a time of `time.time`.

        They are the project's, ignored or not, and the `imported` ones. The servers that this call has leased are told
        of them before they are next asked.
        """
        project = await self._settled(root)
        for server in self._leases.servers.values():
            server._fresh = False
        return project.history.since(since)

    async def imported(self, root: Path) -> list[Path]:
        """The files that a project imports, directly or not, from libraries, large ignored folders and elsewhere."""
        return (await self._settled(root)).imported.paths()

    async def _settled(self, root: Path) -> Project:
        project = await self._call.project(root)
        await project.tree.settle()
        project.imported.follow(self.client.env)
        await project.imported.settle()
        return project

    @contextlib.contextmanager
    def elsewhere(self, client: Client) -> Iterator["Workspace"]:
        """The workspace of another client, under this call's deadline and with its progress."""
        other = Workspace(self._pool, client, self.progress)
        other.deadline = other._call.deadline = self.deadline
        try:
            yield other
        finally:
            other._release()

    async def unread(self, root: Path) -> dict[Path, str]:
        """The project's files that no search has read, with the reason: a sparse checkout's, or one over the limit."""
        project = await self._call.project(root)
        missing = await project.tree.missing(self._pool.choices(root).knows)
        return project.searches.unreadable | dict.fromkeys(map(Path, missing), "it is not in this sparse checkout")

    async def doubts(self, root: Path) -> list[str]:
        """Why files that count as ignored may be the project's after all, as when git refuses the repository."""
        return await (await self._call.project(root)).tree.doubts()

    async def ignored(self, paths: Iterable[Path]) -> set[Path]:
        """Those of `paths` that are not their project's, because git ignores them or they belong to a dependency."""
        by_root: dict[Path, list[Path]] = {}
        for path in paths:
            by_root.setdefault(self.root_of(path), []).append(path)
        found: set[Path] = set()
        for root, own in by_root.items():
            await (tree := (await self._call.project(root)).tree).settle()
            found.update(filter(tree.ignores, own))
        return found

    async def links(self, root: Path) -> list[Path]:
        """The symlinks among a project's files and folders."""
        return await (await self._call.project(root)).tree.links()

    def is_dependency(self, path: Path, user: Path) -> bool:
        """Whether a file belongs to an installed library, or lies outside the project of `user` in another way."""
        real, own = path.resolve(), self.root_of(user)
        root = next(
            (root for root in (own, *self._roots) if files.inside(real, root) or files.inside(path, root)), None
        )
        return root is None or roots.is_dependency(real, root)

    async def mentioning(self, word: str, root: Path, *, sources_only: bool = False) -> list[Path]:
        """The files of a project that hold a whole word and are not ignored."""
        named = self._pool.choices(root).knows if sources_only else bool
        found = set(await self.search(root, ("word", word, sources_only), named, has_word(word)))
        for path in self._pool.buffers.unsaved_paths():
            found.discard(path)
            if files.inside(path, root) and has_word(word)(self.text(path).string.encode()):
                found.add(path)
        return sorted(found, key=str)

    async def search(
        self,
        root: Path,
        key: Hashable,
        named: Callable[[str], object],
        extract: Callable[[bytes], T],
        *,
        ignored: bool = False,
        text_only: bool = False,
    ) -> dict[Path, T]:
        """Run `extract` on the bytes of a project's files whose name passes `named`.

        Returns the results that are not empty. `key` must stand for the two functions. A search is done once, and after
        that only the files that change are read. It covers the files that are not ignored; or, with `ignored`, the
        ignored ones that are watched. `text_only` leaves out binary files.
        """
        project = await self._call.project(root)
        await project.tree.settle()
        return await project.searches.find(
            ("plugin", key, ignored), named, extract, ignored=ignored, text_only=text_only
        )

    def plan(self, edit: Json, texts: Mapping[Path, Text]) -> Plan:
        """A plan for a `WorkspaceEdit` of your own, computed for `texts`. For a server's, use `Server.plan`."""
        return Plan(edit, texts.__getitem__)._fitting()

    def check(self, plan: Plan) -> None:
        """Raise what `apply` would, without writing."""
        self._writer.operations(plan)

    async def apply(self, plan: Plan) -> None:
        """Write all of an edit or none of it. If this returns, it is written."""
        await trio.lowlevel.checkpoint_if_cancelled()
        with self._writer.written(plan, on_trial=False):
            pass

    def on_trial(self, plan: Plan) -> contextlib.AbstractContextManager[None]:
        """Write an edit that stands only if the block ends well. An exception takes it back, and so does a crash."""
        return self._writer.written(plan, on_trial=True)

    @property
    def opened(self) -> list[Path]:
        """The files that this client keeps open."""
        return list(self._state.opened)

    async def keep_open(self, path: Path, language_id: str = "") -> None:
        """Open a file in its servers until `let_go`, or until the client leaves."""
        for server in await self.servers(path):
            await server.open(path, language_id)
            server._instance.hold(self.client, path, language_id)
        self._state.opened[path] = language_id

    def let_go(self, path: Path) -> None:
        self._state.opened.pop(path, None)
        for instance in self._pool.instances:
            instance.release(self.client, path)

    def restart(self) -> None:
        """End the servers of this project. Each starts again when it is next needed, with its documents."""
        for instance in self._pool.instances:
            if instance in self._state.instances.values() or any(files.inside(instance.root, r) for r in self._roots):
                instance.stop()
        self._pool.reconsider()
        self._selected = None

    def status(self) -> list[ServerStatus]:
        return self._pool.status()

    async def assignments(self) -> list[Assignment]:
        """Which server, program and toolchain each project under the root has, or lacks."""
        return [each for _, each in survey(self._call, self.root, await self.files(self.root))]

    @contextlib.asynccontextmanager
    async def changes(self, root: Path, changed: Callable[[], None]) -> AsyncIterator[None]:
        """Call `changed` whenever a file of a project changes, on disk or in an editor, for the length of the block."""
        project = await self._pool.project(root)
        project.users.add(changed)
        try:
            with project.tree.listen(lambda _: changed()), self._pool.buffers.listen(lambda _: changed()):
                yield
        finally:
            project.users.discard(changed)

    def _selection(self, path: Path) -> Selection:
        if self._selected is None or self._selected[0] is not path:  # A call mostly asks about one file, many times.
            self._selected = path, self._call.selection(path, self.root_of(path))
        return self._selected[1]

    def _release(self) -> None:
        self._leases.release()
        self._call.release()


@contextlib.contextmanager
def lease(pool: Pool, client: Client, progress: Callable[[str], None]) -> Iterator[Workspace]:
    workspace = Workspace(pool, client, progress)
    try:
        with trio.move_on_at(workspace.deadline + _WRAP_UP_SECONDS) as scope:
            yield workspace
        if scope.cancelled_caught:
            raise Incomplete(f"no answer within {pool.limits.deadline:g} s; call again, or ask about less")
    except GatewayError as error:
        if workspace._writer.has_written:
            raise Incomplete(f"the edit was written, so do not repeat it; its report failed: {error}") from None
        raise
    finally:
        workspace._release()
