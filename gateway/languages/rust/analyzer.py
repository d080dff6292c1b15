"""rust-analyzer. Its own problems are pulled; the compiler's are pushed, after a `cargo check` that we set off."""

import contextlib
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

import trio

from gateway.languages.rust import cargo, standard_library
from gateway.lsp.adapter import Adapter, Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.lsp.freshness.diagnostics import merge
from gateway.protocol.errors import GatewayError, Incomplete, RpcError
from gateway.protocol.jsonrpc import Json
from gateway.runtime.files import inside
from gateway.runtime.tree import Change

_CHECK: Final = "rust-analyzer/flycheck"
_WAYS: Final = ((False, 2), (True, 10))
"""The ways to set off a check. Each says whether it uses a save, and within how many seconds the check begins."""
# These words come in the server's status message. Its `health` is no guide: a missing `rust-src` is a warning too.
_OLD_SCRIPTS: Final = "need to be rebuilt"
_NOT_LOADED: Final = "Failed to (load|discover) workspace"
_FAILED: Final = f"{_NOT_LOADED}|Failed to run build scripts|cargo check failed"
_IMPL: Final = re.compile(r"impl\b(?:<.*?>)? (?:.* for )?&?(?:\w+::)*(\w+)")


class _State(NamedTuple):
    """The state of the project and the server for which a check holds."""

    disk_epoch: int
    loads: int
    scripts_are_current: bool
    checks: int


class RustAnalyzer(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.checks = 0
        """How many runs of the compiler have begun."""
        self._running: set[str] = set()
        self._status: Json = {}
        self._loads = 0
        """How often the server's status has changed between ready and not ready.

        Its words are no guide: they may differ after every check.
        """
        self._turn = trio.Lock()
        self._checked: _State | None = None
        self._run: cargo.Run | None = None
        self._written: set[Path] = set()
        self._workspaces: list[cargo.Workspace] = []
        self._workspaces_at: int | None = None
        self._refusal = ""

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        return cargo.workspace_folder(folders)

    @classmethod
    def toolchain(cls, root: Path, env: Mapping[str, str]) -> Toolchain:
        """The toolchain, which in a mixed project names the crates. By itself the server looks only one folder deep."""
        identity = env.get("RUSTUP_TOOLCHAIN", "")
        if (root / "Cargo.toml").exists():
            return Toolchain(identity=identity)
        found = [path for depth in (1, 2, 3) for path in root.glob("*/" * depth + "Cargo.toml")]
        outer = [str(path) for path in found if not any(above / "Cargo.toml" in found for above in path.parents[1:])]
        return Toolchain(initialization_options={"linkedProjects": outer} if outer else {}, identity=identity)

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        return standard_library.prepare(root, env)

    @classmethod
    def symbol_name(cls, label: str) -> tuple[str, bool]:
        """The name in a label.

        A block such as `impl Display for Cart` holds the members of `Cart`, and defines nothing.
        """
        return (block[1], False) if (block := _IMPL.match(label)) else super().symbol_name(label)

    def notified(self, method: str, params: Any) -> None:
        if method == "experimental/serverStatus":
            was_ready, self._status = self.is_ready(), params or {}
            self._loads += self.is_ready() != was_ready
        elif method == "$/progress" and (token := str(params["token"])).startswith(_CHECK):
            if params["value"].get("kind") == "begin":
                self._running.add(token)
                self.checks += 1
            elif params["value"].get("kind") == "end":
                self._running.discard(token)

    def is_ready(self) -> bool:
        """Whether the server's status is `quiescent`."""
        return bool(self._status.get("quiescent"))

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Note all written files, since macros and build scripts read files of any kind.

        Which ones matter is known once the check under way has ended.
        """
        outputs = [Path(each.target_directory) for each in self._workspaces]
        self._written.update(path for path in changes if not any(inside(path, folder) for folder in outputs))

    async def diagnostics(self, document: Document) -> Report:
        async with self._turn:  # Look at the writes only once, or steady writes to a log would void every check.
            written, self._written = self._written, set()
            if written and (self._run is None or any(map(self._run.depends_on, written))):
                self._checked = None
        while True:
            async with self._turn:
                while self._checked != self._state():
                    await self._check(document)
            checked = self._state()
            own = await self.link.pull(document)  # The last push of a check comes before this answer.
            if checked == self._state() == self._checked:
                return Report(merge(own, self.link.last_push(document.path) or ()), self._gap(document.path))

    def _gap(self, path: Path) -> str | None:
        if self._run:
            return (gap := self._run.gap(path)) and "; ".join(filter(None, [gap, self._refusal]))
        return (said := self._says(_FAILED)) and f"cargo check did not run in full: {self._refusal or said}"

    def _says(self, pattern: str) -> str | None:
        """The server's status message, from where a pattern matches."""
        found = re.search(f"(?s)({pattern}).*", self._status.get("message") or "")
        return found[0] if found else None

    def _state(self) -> _State:
        return _State(self.link.disk_epoch, self._loads, self._says(_OLD_SCRIPTS) is None, self.checks)

    def _is_at_rest(self) -> bool:
        return self.is_ready() and not self._running

    async def _check(self, document: Document) -> None:
        """Run the compiler.

        A run that is cut short ends like any other, so a run counts only if no change came during it.
        """
        await self.link.until(self._is_at_rest)
        workspaces = await self._loaded_workspaces()
        before, began = self._state(), time.time()
        if not self._is_at_rest():
            return
        if not workspaces and self._says(_NOT_LOADED):
            self._checked, self._run = before, None
            return
        if not await self._set_off(document, before):
            return
        await self.link.until(self._is_at_rest)
        if (after := self._state()) == before._replace(checks=after.checks):
            run = await trio.to_thread.run_sync(cargo.last_run, workspaces, began) if workspaces else None
            self._checked, self._run = after, run
            # A dependency that cargo could not load may lie outside the watched tree.
            causes = " ".join(run.causes.values()) if run else ""
            self.link.restart_on_change(map(Path, re.findall(r"`(/[^`]*/Cargo\.toml)`", causes)))

    async def _set_off(self, document: Document, before: _State) -> bool:
        """Begin a check; False if something else came first.

        A save of a binary or a test checks only its package. But only a save runs changed build scripts, and only a
        save works where the settings forbid checking the workspace.
        """
        for saves, seconds in _WAYS[bool(self._says(_OLD_SCRIPTS)) :]:
            if saves:
                self.link.save(document)
            else:
                self.link.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            with contextlib.suppress(RpcError):
                await self.link.request("$/gateway/fence")  # A run that begins before this answer is not ours.
            if self._state() != before:
                return False
            with trio.move_on_after(seconds):
                await self.link.until(lambda: self._state() != before)
                return True
        said = self._status.get("message") or "is the file part of a crate?"
        raise Incomplete(f"rust-analyzer did not run the compiler: {' '.join(said.split())[:300]}")

    async def _loaded_workspaces(self) -> list[cargo.Workspace]:
        """The workspaces that cargo can load. They hold for as long as the server keeps its own."""
        if self._workspaces_at != (loads := self._loads):
            linked = self.link.initialization_options.get("linkedProjects") or ["Cargo.toml"]
            found, failures = [], []
            for name in (each for each in linked if isinstance(each, str) and each.endswith("Cargo.toml")):
                try:
                    if (manifest := self.link.root / name).exists():
                        found.append(await cargo.workspace(manifest, self.link.env))
                except GatewayError as error:
                    failures.append(str(error))
            self._workspaces_at, self._workspaces, self._refusal = loads, found, "; ".join(failures)
        return self._workspaces
