"""rust-analyzer. Its own problems are pulled; the compiler's are pushed, after a `cargo check` that a save sets off."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.lsp import diagnostics
from gateway.lsp.connection import Connection
from gateway.lsp.description import Json, LanguageServer, Recipe, Toolchain
from gateway.lsp.documents import Document
from gateway.protocol.errors import Incomplete, RpcError

_CHECK: Final = "rust-analyzer/flycheck"
_CHECK_BEGINS_WITHIN: Final = 10


def _ready(connection: Connection) -> object:
    return connection.activity.status.get("experimental/serverStatus", {}).get("quiescent")


async def _diagnose(connection: Connection, document: Document) -> list[Json]:
    while True:
        async with connection.memory.setdefault("turn", trio.Lock()):
            while connection.memory.get("checked") != _state(connection):
                await _check(connection, document)
        checked = _state(connection)
        own = await diagnostics.pull(connection, document)  # The last push of a check comes before this answer.
        if checked == _state(connection):
            push = connection.pushes.last.get(document.path)
            return diagnostics.merge(own, push.items() if push else ())


def _state(connection: Connection) -> tuple[object, ...]:
    """Changes with a write, a run of the compiler, and a reload of the workspace."""
    return connection.disk_epoch, connection.activity.statuses, connection.activity.begun[_CHECK]


def _at_rest(connection: Connection) -> bool:
    return bool(_ready(connection)) and not any(str(token).startswith(_CHECK) for token in connection.activity.running)


async def _check(connection: Connection, document: Document) -> None:
    """Run the compiler. A run that is cut short ends like any other, so one counts only if nothing came between."""
    await connection.until(lambda: _at_rest(connection))
    before = _state(connection)
    connection.documents.save(document.path)
    with contextlib.suppress(RpcError):
        await connection.peer.request("$/gateway/fence")  # A run that begins before this answer is not ours.
    if _state(connection) != before:
        return
    with trio.move_on_after(_CHECK_BEGINS_WITHIN) as scope:
        await connection.until(lambda: _state(connection) != before)
    if scope.cancelled_caught:
        said = connection.activity.status["experimental/serverStatus"].get("message") or "is the file part of a crate?"
        raise Incomplete(f"rust-analyzer did not run the compiler: {' '.join(said.split())[:300]}")
    await connection.until(lambda: _at_rest(connection))
    if _state(connection)[:2] == before[:2]:
        connection.memory["checked"] = _state(connection)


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
        toolchain=_toolchain,
        capabilities={"experimental": {"serverStatusNotification": True}},
        compiles_on_save=True,
    ),
)
