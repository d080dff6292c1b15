"""One GHCi process: a line goes in, and all up to the next prompt comes out."""

import contextlib
import os
import re
import secrets
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Final

import trio

from gateway.api import Child, GatewayError, spawn
from gateway_haskell.projects import Project

MAX_OUTPUT: Final = 32 << 20
_LAST_WORDS: Final = 3000

_SETUP: Final = (
    # These flags make GHC print one message after the other, in a form that we can read, whatever the project's options
    # say.
    ":set -v1 -j1 -fkeep-going -fdiagnostics-color=never -fno-diagnostics-show-caret -dppr-cols=1000",
    ":set -fno-hide-source-paths -Wno-missing-home-modules -Wno-unused-packages",
    ":set -Wtyped-holes -Wdeferred-type-errors -Wdeferred-out-of-scope-variables",
    ":set -fno-max-valid-hole-fits -fno-max-relevant-binds -fshow-hole-constraints",
    ":set -fno-show-provenance-of-hole-fits -fno-show-type-app-of-hole-fits",
    # A splice in an expression would run when its type is asked for.
    ":seti -XNoTemplateHaskell -XNoQuasiQuotes -XTypeApplications -w",
)


class Ended(GatewayError):
    """The process is gone, or of no more use."""


class Ghci:
    def __init__(self, name: str, child: Child, stdin: trio.abc.SendStream, stdout: trio.abc.ReceiveStream) -> None:
        self.cwd = Path()
        self._name, self._child, self._stdin, self._stdout = name, child, stdin, stdout
        self._prompt = secrets.token_hex(16)  # No source file can hold this prompt, so no message can.

    async def ask(self, line: str) -> str:
        """The answer to one command. After a cancellation the process is out of step, and must be ended."""
        assert "\n" not in line
        with contextlib.suppress(trio.BrokenResourceError):  # If GHCi has gone, its last output, read below, says why.
            await self._stdin.send_all(f"{line}\n".encode())
        output, prompt = bytearray(), self._prompt.encode()
        while data := await self._stdout.receive_some():
            output += data
            if len(output) > MAX_OUTPUT:
                raise Ended(f"{self._name} printed over {MAX_OUTPUT >> 20} MiB in one answer, and was stopped")
            if (end := output.find(prompt, max(len(output) - len(data) - len(prompt), 0))) >= 0:
                return output[:end].decode(errors="replace")
        last_words = output[-_LAST_WORDS:].decode(errors="replace").strip()
        raise Ended(f"{self._name} {await self._child.ending()}\n{last_words}".strip())

    async def _prepare(self, scratch: str) -> None:
        await self.ask(f":set prompt {self._prompt}")
        # GHCi would take an earlier build's object files for the sources, going by their times alone.
        for line in (*_SETUP, f":set -odir {quoted(scratch)} -hidir {quoted(scratch)}"):
            if "not been recognized" in (complaint := await self.ask(line)):
                raise Ended(f"this needs GHC 8.10 or later; {self._name} said: {complaint.strip()}")
        self.cwd = Path((await self.ask(":show paths")).split("\n")[1].removeprefix("  "))


def quoted(text: str) -> str:
    """As a Haskell string, which GHCi takes for one argument."""
    return '"' + re.sub(r"[^\w ./*-]", lambda it: f"\\{ord(it[0])}\\&", text, flags=re.ASCII) + '"'


@contextlib.asynccontextmanager
async def start(project: Project, env: Mapping[str, str]) -> AsyncIterator[Ghci]:
    name = "GHCi" if project.package is None else f"{os.path.basename(project.command[0])} repl"
    with tempfile.TemporaryDirectory(prefix="gateway-ghci-", ignore_cleanup_errors=True) as scratch:
        env = {**env, "LC_ALL": "C.UTF-8", "TMPDIR": scratch}
        async with spawn(project.command, cwd=project.cwd, env=env, merge_stderr=True) as child:
            stdin, stdout = (trio.lowlevel.FdStream(os.dup(each)) for each in (child.stdin, child.stdout))
            async with stdin, stdout:
                ghci = Ghci(name, child, stdin, stdout)
                await ghci._prepare(scratch)
                yield ghci
