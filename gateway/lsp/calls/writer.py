"""The one way from a plan to the disk: what a client may write, and writing it for good or on trial."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from gateway.lsp.calls import roots
from gateway.lsp.calls.plans import Plan
from gateway.lsp.calls.server import Server
from gateway.lsp.calls.state import CallState
from gateway.protocol.errors import GatewayError
from gateway.runtime import files, transaction


class Writer:
    """Writes the plans of one call. `servers` is a live view of the servers that the call has leased."""

    def __init__(self, call: CallState, servers: Collection[Server], root_of: Callable[[Path], Path]) -> None:
        self._call, self._servers, self._root_of = call, servers, root_of
        self.has_written = False

    def operations(self, plan: Plan) -> list[transaction.Operation]:
        """A plan's operations. Raises unless this client may write the plan, and it still fits the disk."""
        if self._call.client.read_only:
            raise GatewayError("nothing was written: this client is read-only")
        if not plan.files:
            raise GatewayError("nothing was written: the edit changes nothing")
        granted = self._call.roots or [server.root for server in self._servers]
        allowed = [each for root in granted for each in roots.writable_roots(root)]
        unsaved, name = self._call.pool.buffers.unsaved_paths(), self._call.name
        for path in _paths(plan):
            real = path.resolve()
            if not any(files.inside(real, root) and real != root for root in allowed) or ".git" in real.parts:
                raise GatewayError(f"nothing was written: {real} is outside the project")
            if roots.is_dependency(real, self._root_of(path)):
                raise GatewayError(f"nothing was written: {name(real)} belongs to an installed dependency")
            if open_one := next((each for each in unsaved if files.inside(each, real)), None):
                raise GatewayError(f"nothing was written: {name(open_one)} has unsaved changes in an editor; save it")
        return plan.operations()

    @contextlib.contextmanager
    def written(self, plan: Plan, *, on_trial: bool) -> Iterator[None]:
        """Have a plan on the disk from the start of the block. It is taken back if the block raises."""
        operations = self.operations(plan)
        plan._share_texts()
        journals, anchor = self._call.pool.journal, self._root_of(_paths(plan)[0])
        try:
            with transaction.written(operations, journals, anchor=anchor, on_trial=on_trial):
                self._outdate_servers()
                yield
        except transaction.NotTakenBack:
            self.has_written = True
            raise
        except BaseException:
            self._outdate_servers()
            raise
        self.has_written = True

    def _outdate_servers(self) -> None:
        for server in self._servers:
            server._fresh = False


def _paths(plan: Plan) -> list[Path]:
    return [path for each in plan.files for path in (each.old_path, each.new_path) if path]
