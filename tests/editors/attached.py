"""A headless Neovim beside a test's gateway, attached to its servers, with their files open."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import trio

from gateway.languages.catalogue import catalogue
from gateway.protocol.framing import HeaderFraming
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Pipes
from tests.editors.editor import HERE, PATIENCE, end
from tests.support import program


@contextlib.asynccontextmanager
async def with_neovim(opening, root, servers):
    """The gateway that `opening` gives, once Neovim is there. Fails if agents then used one of these without it."""
    command = [program("nvim"), "--headless", "-n", "-i", "NONE", "-u", "NONE", "-S", HERE / "attached.lua"]
    async with opening as agent, plain_nursery() as nursery:
        with contextlib.ExitStack() as stack:
            # Not under the test's folder: the path of a Unix socket must be short.
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ed-", ignore_cleanup_errors=True)))
            core, files = agent._gateway, {name: _files_of(name, root) for name in servers}
            for name in servers:
                await nursery.start(_serve, core, name, home / name)
            job = [{"name": name, "socket": str(home / name), "files": files[name]} for name in servers]
            (home / "attached.json").write_text(json.dumps({"root": str(root), "servers": job}))
            env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
            neovim = subprocess.Popen(command, env=env | {"HOME": str(home)}, cwd=root, stdin=subprocess.DEVNULL)
            stack.callback(end, neovim)
            with trio.fail_after(PATIENCE):
                while not all(_has_open(core.pool, name, files[name]) for name in servers):
                    assert neovim.poll() is None
                    await trio.sleep(0.02)
            yield agent
            assert all(each.attached.editors for each in core.pool.instances if each.name in servers), (
                core.pool.status()
            )
        nursery.cancel_scope.cancel()


def _files_of(name, root):
    """Their language ids, by path. Neovim would open a link and its file as one."""
    server, paths = catalogue().servers[name], (path for path in root.rglob("*") if path == path.resolve())
    return {str(path): language for path in paths if path.is_file() and (language := server.language_of(path.name))}


def _has_open(pool, name, files):
    editors = (editor for each in pool.instances if each.name == name for editor in each.attached.editors)
    return any(len(editor.names.documents) == len(files) for editor in editors)


async def _serve(core, name, address, task_status):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen()
        task_status.started()
        await trio.lowlevel.wait_readable(listener)
        with listener.accept()[0] as line:
            line.setblocking(False)
            await core.serve_lsp(core.client(), name, Pipes(line.fileno(), line.fileno(), HeaderFraming()), "socket")
