"""Subscriptions to resources and lists: by connection in the legacy era, by one long request in the modern."""

import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any, Final

import msgspec
import trio

from gateway.mcp.calls import Call
from gateway.mcp.methods import parse, resource_at
from gateway.mcp.registry import ListName, Registry
from gateway.mcp.revisions import META
from gateway.protocol import jsonrpc
from gateway.protocol.errors import GatewayError
from gateway.runtime.peer import Request

log = logging.getLogger(__name__)

MAX_SUBSCRIPTIONS: Final = 1000
_UPDATED: Final = "notifications/resources/updated"


class _Filter(msgspec.Struct, rename="camel", omit_defaults=True):
    tools_list_changed: bool = False
    prompts_list_changed: bool = False
    resources_list_changed: bool = False
    resource_subscriptions: list[str] = []


@contextlib.asynccontextmanager
async def _watching(registry: Registry, call: Call, uri: object, changed: Callable[[], None]) -> AsyncIterator[None]:
    entry, variables = resource_at(registry, call, uri)
    if entry.offer.watch is None:
        raise jsonrpc.RpcError(jsonrpc.INVALID_PARAMS, f"{uri} sends no updates: read it when you need it")
    await call._learn_roots()
    async with entry.offer.watch(call=call, changed=changed, **variables):
        yield


class Subscriptions:
    """The subscriptions of one legacy connection. Each is a task of `nursery`."""

    def __init__(self, registry: Registry, nursery: trio.Nursery, notify: Callable[[str, object], None]) -> None:
        self._registry, self._nursery, self._notify = registry, nursery, notify
        self._scopes: dict[str, trio.CancelScope] = {}

    async def subscribe(self, call: Call, uri: Any) -> dict[str, Any]:
        resource_at(self._registry, call, uri)
        if len(self._scopes) >= MAX_SUBSCRIPTIONS:
            raise jsonrpc.RpcError(jsonrpc.INVALID_PARAMS, f"over {MAX_SUBSCRIPTIONS} subscriptions: end some")
        if uri not in self._scopes:
            scope = self._scopes[uri] = trio.CancelScope()
            if refusal := await self._nursery.start(self._hold, call, uri, scope):
                raise jsonrpc.RpcError(jsonrpc.INVALID_PARAMS, str(refusal))
        return {}

    def unsubscribe(self, uri: object) -> dict[str, Any]:
        if scope := self._scopes.pop(str(uri), None):
            scope.cancel()
        return {}

    async def _hold(
        self, call: Call, uri: str, scope: trio.CancelScope, task_status: trio.TaskStatus[Exception | None]
    ) -> None:
        refusal, began = None, False
        try:
            with scope:
                async with _watching(self._registry, call, uri, lambda: self._notify(_UPDATED, {"uri": uri})):
                    began = True
                    task_status.started(None)
                    await trio.sleep_forever()
        except Exception as error:
            refusal = error
            log.log(logging.WARNING if began else logging.DEBUG, "the subscription to %s ended: %s", uri, error)
        finally:
            if self._scopes.get(uri) is scope:
                del self._scopes[uri]
        if not began:
            task_status.started(refusal)


async def listen(
    registry: Registry, call: Call, request: Request, params: dict[str, Any], over: trio.Event
) -> dict[str, Any]:
    """Serve `subscriptions/listen` until it is cancelled or the connection is `over`."""
    wanted = parse(params.get("notifications"), _Filter)
    tag = {"_meta": {META + "subscriptionId": request.id}}
    early: list[bytes] | None = []

    def notify(method: str, fields: dict[str, object]) -> None:
        (request.send if early is None else early.append)(jsonrpc.call(method, fields | tag))

    def list_changed(name: ListName) -> None:
        if getattr(wanted, f"{name}_list_changed"):
            notify(f"notifications/{name}/list_changed", {})

    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(registry.listen(list_changed))
        asked, wanted.resource_subscriptions = wanted.resource_subscriptions[:MAX_SUBSCRIPTIONS], []
        for uri in dict.fromkeys(asked):
            with contextlib.suppress(GatewayError):  # The acknowledgement names only what we honour.
                changed = functools.partial(notify, _UPDATED, {"uri": uri})
                await stack.enter_async_context(_watching(registry, call, uri, changed))
                wanted.resource_subscriptions.append(uri)
        held, early = early or [], None
        notify("notifications/subscriptions/acknowledged", {"notifications": wanted})
        for frame in held:
            request.send(frame)
        await over.wait()
    return tag
