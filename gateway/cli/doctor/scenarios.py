"""The table of scenarios: an agent's calls on a sample project, each held against the answer that the sample implies.

The tests run this same table, and the docs' table of servers is made from its results.
"""

import contextlib
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, Final, Literal

import msgspec

from gateway.daemon.core import Gateway
from gateway.languages.samples import Sample
from gateway.mcp.client import McpClient, connect
from gateway.protocol.errors import GatewayError
from gateway.runtime import children
from gateway.runtime.tasks import plain_nursery
from gateway.runtime.transports import Memory

Verdict = Literal["works", "declines", "wrong"]
"""A server `declines` when the answer is an error or says that it is not whole, so that nobody is misled."""

_NAME, _NEW_NAME = "total", "amount"
_ROUNDS: Final = 2
_STARTING: Final = re.compile(r"is still (starting|indexing)")
_CALLS_WHILE_STARTING: Final = 4


class Outcome(msgspec.Struct, frozen=True):
    verdict: Verdict
    detail: str = ""


class _Ended(Exception):
    def __init__(self, verdict: Verdict, detail: str) -> None:
        self.outcome = Outcome(verdict, detail)


class Run:
    """One server on one copy of a sample."""

    def __init__(self, gateway: Gateway, agent: McpClient, server: str, sample: Sample, root: Path) -> None:
        self.gateway, self.server, self.sample, self.root = gateway, server, sample, root
        self.library, self.text = sample.library
        self.user = sample.user[0] if sample.user else ""
        self._agent = agent
        self._last = ""

    async def call(self, tool: str, **arguments: Any) -> str:
        """A tool's answer. If it is an error or is not whole, the scenario ends as `declines`."""
        for _ in range(_CALLS_WHILE_STARTING):
            answer = await self._agent.call(tool, arguments, None)
            if not _STARTING.search(answer.text):
                break
        text = "\n".join(line for line in answer.text.splitlines() if not line.startswith("note: "))
        self._last = f"{' '.join([tool, *(f'{key}={value}' for key, value in arguments.items())])} gave:\n{text}"
        if answer.is_error or text.startswith("incomplete: ") or "(possible: " in text:
            raise _Ended("declines", text.replace(f"{self.root}/", ""))
        return text

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise _Ended("wrong", f"expected {what}, but {self._last}")

    async def expect_problems(self, name: str | None, tool: str = "get_diagnostics", **arguments: Any) -> None:
        """Expect a tool to report a problem in the named file; with None, no problem at all."""
        found = re.findall(r"(?m)^([^:\n]+):\d+:\d+: (?:error|warning)", await self.call(tool, **arguments))
        self.expect(name in found if name else not found, f"a problem in {name}" if name else "no problems")

    async def expect_references(self, *files: tuple[str, str] | None) -> None:
        places = sorted(_place(*each) for each in (self.sample.library, self.sample.user, *files) if each)
        *found, _ = (await self.call("find_references", symbol=_NAME, file_path=self.library)).splitlines()
        if self.sample.has_wide_places:
            found, places = ([re.sub(r":\d+: ", ": ", each, count=1) for each in it] for it in (found, places))
        self.expect(sorted(found) == places, " and ".join(places))

    def write(self, name: str, text: str) -> None:
        """Write a file of the sample, unless it has this text already."""
        if not (path := self.root / name).exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")

    def reset(self) -> None:
        for name, text in self.sample.files.items():
            self.write(name, text)
        if self.sample.newcomer:
            (self.root / self.sample.newcomer[0]).unlink(missing_ok=True)


def _place(name: str, text: str) -> str:
    number, line = next((number, line) for number, line in enumerate(text.split("\n"), 1) if _NAME in line)
    return f"{name}:{number}:{line.index(_NAME) + 1}: {line.strip()}"


async def _references(run: Run) -> None:
    """The first call of all finds the definition and its use in another file."""
    await run.expect_references()


async def _outline(run: Run) -> None:
    """The outline has the file's definition."""
    run.expect(_NAME in await run.call("get_outline", file_path=run.library), _NAME)


async def _definition(run: Run) -> None:
    """A use leads to its definition in another file."""
    found, place = await run.call("find_definition", file_path=run.user, symbol=_NAME), _place(run.library, run.text)
    run.expect([each.split(":")[:2] for each in found.splitlines()[:-1]] == [place.split(":")[:2]], place)


async def _hover(run: Run) -> None:
    """A use is described."""
    assert run.sample.user
    line = int(_place(*run.sample.user).split(":")[1])
    said = await run.call("get_info_on_location", file_path=run.user, line=line, symbol=_NAME)
    run.expect(any(word in said for word in (_NAME, *run.sample.hover)), _NAME)


async def _new_file(run: Run) -> None:
    """The use in a file that was just created is found, and is gone with the file."""
    assert run.sample.newcomer
    run.write(*run.sample.newcomer)
    await run.expect_references(run.sample.newcomer)
    run.reset()
    await run.expect_references()


async def _diagnostics(run: Run) -> None:
    """An error is reported right after it is written, and no longer right after it is mended."""
    for _ in range(_ROUNDS):
        await run.expect_problems(None, file_path=run.library)
        run.write(run.library, run.text.replace(*run.sample.fault))
        await run.expect_problems(run.library, file_path=run.library)
        run.reset()
    await run.expect_problems(None, file_path=run.library)


async def _dependents(run: Run) -> None:
    """A change or a deletion that breaks another file shows there, and "what did I break?" finds it."""
    assert run.sample.breaks_user
    for asked in ({"file_path": run.user}, {}) * _ROUNDS:
        run.write(run.library, run.text.replace(*run.sample.breaks_user))
        await run.expect_problems(run.user, **asked)
        run.reset()
        await run.expect_problems(None, file_path=run.user)
    (run.root / run.library).unlink()
    await run.expect_problems(run.user)
    run.reset()
    await run.expect_problems(None, file_path=run.user)


async def _check_edit(run: Run) -> None:
    """An edit that is only tried shows what it would break, and leaves no trace."""
    old, new = run.sample.breaks_user or run.sample.fault
    broken = run.user if run.sample.breaks_user else run.library
    await run.expect_problems(broken, "check_edit", file_path=run.library, old_text=old, new_text=new)
    await run.expect_problems(None, file_path=broken)


async def _crash(run: Run) -> None:
    """After the server is killed, the next call is answered as before."""
    own = (it for it in run.gateway.pool.status() if it.name == run.server and Path(it.root).is_relative_to(run.root))
    if not (pids := [each.pid for each in own if each.pid]):
        raise _Ended("declines", f"{run.server} was not running, so it could not be killed")
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    await run.expect_references()


async def _rename(run: Run) -> None:
    """A rename changes the definition and its use, and nothing else."""
    said = await run.call("rename_symbol", symbol=_NAME, file_path=run.library, new_name=_NEW_NAME)
    run.expect("0 problems added" in said, "no new problem")
    for name, text in filter(None, [run.sample.library, run.sample.user]):
        run.expect((run.root / name).read_text("utf-8") == text.replace(_NAME, _NEW_NAME), f"{_NEW_NAME} in {name}")


class Scenario(msgspec.Struct, frozen=True):
    play: Callable[[Run], Awaitable[None]]
    needs: Callable[[Sample], object]


SCENARIOS: Final = {
    "references": Scenario(_references, lambda sample: sample.user),
    "outline": Scenario(_outline, lambda sample: sample.outlined),
    "definition": Scenario(_definition, lambda sample: sample.user),
    "hover": Scenario(_hover, lambda sample: sample.user),
    "new file": Scenario(_new_file, lambda sample: sample.newcomer),
    "crash": Scenario(_crash, lambda sample: sample.user),
    "dependents": Scenario(_dependents, lambda sample: sample.breaks_user),
    "diagnostics": Scenario(_diagnostics, lambda sample: True),
    "check_edit": Scenario(_check_edit, lambda sample: True),
    "rename": Scenario(_rename, lambda sample: sample.user),
}


async def play(
    gateway: Gateway, server: str, sample: Sample, prepare: Callable[[Path], None] = lambda root: None
) -> dict[str, Outcome]:
    """The outcome of each scenario that the sample allows. `prepare` may add to the copy of the sample."""
    outcomes = {}
    async with _running(gateway, server, sample, prepare) as run:
        for name, scenario in SCENARIOS.items():
            if scenario.needs(sample):
                try:
                    await scenario.play(run)
                    outcomes[name] = Outcome("works")
                except _Ended as ended:
                    outcomes[name] = ended.outcome
                run.reset()
    return outcomes


@contextlib.asynccontextmanager
async def _running(
    gateway: Gateway, server: str, sample: Sample, prepare: Callable[[Path], None]
) -> AsyncIterator[Run]:
    with tempfile.TemporaryDirectory(prefix="gateway-", ignore_cleanup_errors=True) as folder:
        root, client, (ours, theirs) = Path(folder).resolve() / "shop", gateway.client(), Memory.pair()
        client.root, client.root_is_fixed, client.cwd, client.use = root, True, root, [server]
        for name, text in sample.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, "utf-8")
        prepare(root)
        await _commit(root)
        async with plain_nursery() as nursery:
            nursery.start_soon(gateway.serve_mcp, client, theirs)
            async with connect(ours) as agent:
                yield Run(gateway, agent, server, sample, root)
        for instance in (each for each in gateway.pool.instances if each.root.is_relative_to(root)):
            instance.stop()


async def _commit(root: Path) -> None:
    """Commit the sample, as the baseline of "what did I break?". Without git that checks all files instead."""
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    who = ["-c", "user.name=gateway", "-c", "user.email=gateway@example.invalid"]
    with contextlib.suppress(GatewayError):
        for step in (["init"], ["add", "--all"], ["commit", "--message=sample"]):
            await children.run(["git", *who, *step], cwd=root, env=env)
