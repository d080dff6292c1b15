"""Changing the data folder. Whatever ends a change, each server is as it was or whole, and `swept` removes the rest."""

import contextlib
import fcntl
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from gateway.cli.install.plan import MARK, Bundle, bundle_folders
from gateway.lsp.description import LanguageServer
from gateway.lsp.process import installed
from gateway.protocol.errors import GatewayError
from gateway.runtime import children
from gateway.runtime.transports import read_some


@contextlib.contextmanager
def swept() -> Iterator[None]:
    """Lock the data folder for the length of a block, and afterwards remove the bundles that no server uses."""
    try:
        installed.links().mkdir(parents=True, exist_ok=True)
        lock = (installed.data() / "lock").open("w")
    except OSError as error:
        raise GatewayError(f"cannot use {installed.data()} ({error.strerror}): set GATEWAY_DATA to another") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("waiting for another `gateway install` to end", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            _sweep()


def _sweep() -> None:
    launchers = [link.resolve() for link in installed.present()]
    used = {each.parent.parent for each in launchers} | {it.resolve() for at in launchers for it in at.glob(".needs-*")}
    for folder in (each for each in bundle_folders() if each.resolve() not in used):
        (folder / MARK).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def servers_in(bundle: Bundle) -> list[str]:
    """The names of the installed servers that use a bundle."""
    return [link.name for link in installed.present() if link.resolve().is_relative_to(bundle.folder.resolve())]


async def fill(bundle: Bundle, env: Mapping[str, str]) -> None:
    """Run a bundle's commands and show what they print.

    They fill the final folder, since conda and pip write its path into their files. Its mark shows that it is whole.
    """
    shutil.rmtree(bundle.folder, ignore_errors=True)  # What a killed run has left.
    bundle.folder.mkdir(parents=True)
    path = os.pathsep.join([*map(str, bundle.path), env.get("PATH", os.defpath)])
    for command in bundle.commands:
        print(f"$ {shlex.join(command)}", file=sys.stderr, flush=True)
        async with children.spawn(command, cwd=bundle.folder, env={**env, "PATH": path}, merge_stderr=True) as child:
            while said := await read_some(child.stdout):
                os.write(2, said)
            if await child.wait():
                raise GatewayError(f"{Path(command[0]).name} {await child.ending()}")
    shutil.rmtree(bundle.scratch, ignore_errors=True)
    for name, text in bundle.packages.files.items():
        (bundle.folder / name).write_text(text)
    bundle.mark.touch()


@contextlib.contextmanager
def linked(server: LanguageServer, bundle: Bundle) -> Iterator[None]:
    """Write a server's launcher and link it into `servers/`. If the block fails, the earlier link is restored."""
    folder, link = bundle.folder / "launchers" / server.name, installed.links() / server.name
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / ".draft"
    draft.write_text(bundle.launcher(server.command[0]))
    draft.chmod(0o755)
    draft.replace(folder / server.command[0])
    for need in bundle.with_needs()[:-1]:
        _point(folder / f".needs-{need.name}", need.folder)
    before = link.readlink() if link.is_symlink() else None
    _point(link, folder)
    try:
        yield
    except BaseException:
        _point(link, before) if before else link.unlink()
        raise


def _point(link: Path, target: Path) -> None:
    """Make or replace a symlink in one step."""
    draft = link.with_name(".link")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
