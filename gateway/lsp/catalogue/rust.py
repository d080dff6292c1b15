"""rust-analyzer. Its own problems are pulled; the compiler's are pushed, after a `cargo check` that we set off."""

import contextlib
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.lsp.catalogue import cargo
from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.freshness import diagnostics
from gateway.lsp.freshness.documents import Document
from gateway.lsp.process.connection import Connection
from gateway.protocol.errors import GatewayError, Incomplete, RpcError
from gateway.runtime.files import inside
from gateway.runtime.tree import Changes

_CHECK: Final = "rust-analyzer/flycheck"
_WAYS: Final = ((False, 2), (True, 10))
"""To set off a check: whether by a save, and within how many seconds it begins."""
# In the server's status message. Its `health` is no guide: a missing `rust-src` is a warning too.
_OLD_SCRIPTS: Final = "need to be rebuilt"
_NOT_LOADED: Final = "Failed to (load|discover) workspace"
_FAILED: Final = f"{_NOT_LOADED}|Failed to run build scripts|cargo check failed"


def _status(connection: Connection) -> Json:
    return connection.activity.status.get("experimental/serverStatus") or {}


def _ready(connection: Connection) -> object:
    return _status(connection).get("quiescent")


def _says(connection: Connection, pattern: str) -> str | None:
    """The server's status message, from where a pattern matches."""
    found = re.search(f"(?s)({pattern}).*", _status(connection).get("message") or "")
    return found[0] if found else None


def _told(connection: Connection, changes: Changes) -> None:
    """Macros and build scripts read files of any kind. Which ones is known once the check under way has ended."""
    outputs = [Path(each.target_directory) for each in connection.memory.get("workspaces", ())]
    written = (path for path in changes if not any(inside(path, folder) for folder in outputs))
    connection.memory.setdefault("written", set()).update(written)


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    memory = connection.memory
    async with memory.setdefault("turn", trio.Lock()):  # Once only, or steady writes to a log would let no check stand.
        run, written = memory.get("run"), memory.pop("written", ())
        if written and (run is None or any(map(run.depends_on, written))):
            memory.pop("checked", None)
    while True:
        async with memory["turn"]:
            while memory.get("checked") != _state(connection):
                await _check(connection, document)
        checked = _state(connection)
        own = await diagnostics.pull(connection, document)  # The last push of a check comes before this answer.
        if checked == _state(connection) == memory.get("checked"):
            push = connection.pushes.last.get(document.path)
            return diagnostics.merge(own, push.items() if push else ())


async def _gap(connection: Connection, path: Path) -> str | None:
    run: cargo.Run | None = connection.memory.get("run")
    refusal = connection.memory.get("refusal")
    if run:
        return (gap := run.gap(path)) and "; ".join(filter(None, [gap, refusal]))
    return (said := _says(connection, _FAILED)) and f"cargo check did not run in full: {refusal or said}"


def _state(connection: Connection) -> tuple[object, ...]:
    """Changes with a write, a reload of the workspace, and last a run of the compiler."""
    activity = connection.activity
    return connection.disk_epoch, activity.statuses, _says(connection, _OLD_SCRIPTS) is None, activity.begun[_CHECK]


def _at_rest(connection: Connection) -> bool:
    return bool(_ready(connection)) and not any(str(token).startswith(_CHECK) for token in connection.activity.running)


async def _check(connection: Connection, document: Document) -> None:
    """Run the compiler. A run that is cut short ends like any other, so one counts only if nothing came between."""
    await connection.until(lambda: _at_rest(connection))
    workspaces = await _workspaces(connection)
    before, began = _state(connection), time.time()
    if not _at_rest(connection):
        return
    if not workspaces and _says(connection, _NOT_LOADED):
        connection.memory.update(checked=before, run=None)
        return
    if not await _set_off(connection, document, before):
        return
    await connection.until(lambda: _at_rest(connection))
    after = _state(connection)
    if after[:-1] == before[:-1]:
        run = await trio.to_thread.run_sync(cargo.last_run, workspaces, began) if workspaces else None
        connection.memory.update(checked=after, run=run)
        # A dependency that cargo could not load may lie outside the watched tree.
        causes = " ".join(run.causes.values()) if run else ""
        connection.launch.mark(map(Path, re.findall(r"`(/[^`]*/Cargo\.toml)`", causes)))


async def _set_off(connection: Connection, document: Document, before: tuple[object, ...]) -> bool:
    """False if something else came first.

    A save of a binary or a test checks only its package. But only a save runs changed build scripts, and only a save
    works where the settings forbid checking the workspace.
    """
    for saves, seconds in _WAYS[bool(_says(connection, _OLD_SCRIPTS)) :]:
        if saves:
            connection.documents.save(document.path)
        else:
            connection.peer.notify("rust-analyzer/runFlycheck", {"textDocument": None})
        with contextlib.suppress(RpcError):
            await connection.peer.request("$/gateway/fence")  # A run that begins before this answer is not ours.
        if _state(connection) != before:
            return False
        with trio.move_on_after(seconds):
            await connection.until(lambda: _state(connection) != before)
            return True
    said = _status(connection).get("message") or "is the file part of a crate?"
    raise Incomplete(f"rust-analyzer did not run the compiler: {' '.join(said.split())[:300]}")


async def _workspaces(connection: Connection) -> list[cargo.Workspace]:
    """Those that cargo can load. They hold for as long as the server keeps its own."""
    memory, loads = connection.memory, connection.activity.statuses
    if memory.get("loads") != loads:
        linked = connection.launch.initialization_options.get("linkedProjects") or ["Cargo.toml"]
        found, failures = [], []
        for manifest in (each for each in linked if isinstance(each, str) and each.endswith("Cargo.toml")):
            try:
                if (connection.root / manifest).exists():
                    found.append(await cargo.workspace(connection.root / manifest, connection.launch.env))
            except GatewayError as error:
                failures.append(str(error))
        memory.update(loads=loads, workspaces=found, refusal="; ".join(failures))
    return list(memory["workspaces"])


def _toolchain(root: Path, env: Mapping[str, str]) -> Toolchain:
    """In a mixed project, name the crates: by itself the server looks only one folder deep."""
    identity = env.get("RUSTUP_TOOLCHAIN", "")
    if (root / "Cargo.toml").exists():
        return Toolchain(identity=identity)
    found = [path for depth in (1, 2, 3) for path in root.glob("*/" * depth + "Cargo.toml")]
    outermost = [str(path) for path in found if not any(above / "Cargo.toml" in found for above in path.parents[1:])]
    return Toolchain(initialization_options={"linkedProjects": outermost} if outermost else {}, identity=identity)


SERVER: Final = LanguageServer(
    name="rust-analyzer",
    command=["rust-analyzer"],
    languages={".rs": "rust"},
    root_markers=["Cargo.toml"],
    install="rustup component add rust-analyzer rust-src",
    settings_files=["Cargo.toml", "rust-toolchain{,.toml}", "rust-analyzer.toml"],
    indexing=None,
    recipe=Recipe(
        readiness="its status is `quiescent`",
        ready=_ready,
        diagnose=_diagnose,
        gap=_gap,
        told=_told,
        toolchain=_toolchain,
        capabilities={"experimental": {"serverStatusNotification": True}},
        compiles_on_save=True,
    ),
)
