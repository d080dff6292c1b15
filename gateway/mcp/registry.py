"""The bus: all that plugins offer now. Names are unique, order is stable, and each change to a list is announced."""

import contextlib
import functools
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Final, Generic, Literal, TypeVar

import msgspec
import trio

from gateway.mcp import templates
from gateway.mcp.calls import Call
from gateway.mcp.offers import Prompt, Resource, Tool
from gateway.mcp.schemas import Parameters
from gateway.protocol.errors import GatewayError

ListName = Literal["tools", "resources", "prompts"]
Offer = TypeVar("Offer", Tool, Resource, Prompt)

# In some clients, a single name that does not match this hides all tools.
_TOOL_NAME: Final = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Entry(msgspec.Struct, Generic[Offer]):
    offer: Offer
    owner: str
    name: str
    description: str
    parameters: Parameters
    place: str = ""
    """The key that sorts the entry among its owner's. Entries with equal keys stay in the order in which they came."""


class Registry:
    """The tools, resources and prompts of all plugins.

    If a function has a parameter of the type `leased`, it gets the value that `lease` gives for the call. That happens
    once the client's roots are known.
    """

    def __init__(
        self, leased: type, lease: Callable[[Call], AbstractContextManager[Any]], ready: Callable[[], Awaitable[str]]
    ) -> None:
        self.tools: dict[str, Entry[Tool]] = {}
        self.resources: dict[str, Entry[Resource]] = {}
        self.prompts: dict[str, Entry[Prompt]] = {}
        self.instructions: dict[str, str] = {}
        self.owners: list[str] = []
        """The plugins' names, in the order in which their tools are listed."""
        self.ready = ready
        """Is awaited before each request that looks at the lists.

        It returns a notice that every answer should carry.
        """
        self.calls: set[Call] = set()
        """The calls that are under way."""
        self.tool_barriers: dict[str, Callable[[str | None], Awaitable[None]]] = {}
        self.misuse_as_results = False
        """Whether an unknown tool or bad arguments give a failed result in every revision, as in lsp-mcp."""
        self._leased, self._lease = leased, lease
        self._listeners: list[Callable[[ListName], None]] = []

    @contextlib.contextmanager
    def listen(self, listener: Callable[[ListName], None]) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def announce(self, name: ListName) -> None:
        for listener in list(self._listeners):
            listener(name)

    def tools_in_order(self) -> list[Entry[Tool]]:
        rank = {owner: index for index, owner in enumerate(self.owners)}
        return sorted(self.tools.values(), key=lambda entry: (rank.get(entry.owner, len(rank)), entry.place))

    def lessees(self) -> set[str]:
        """The owners whose tools ask language servers."""
        return {entry.owner for entry in self.tools.values() if self._leased in entry.parameters.provided.values()}

    def set_tools(
        self, owner: str, tools: Iterable[Tool | Callable[..., Any]], remove: Iterable[str] = (), by_name: bool = False
    ) -> None:
        """Add or replace an owner's tools, and remove others of its own, all or none."""
        entries = [self._entry(owner, tool if isinstance(tool, Tool) else Tool(tool)) for tool in tools]
        for entry in entries:
            if not _TOOL_NAME.fullmatch(entry.name):
                raise GatewayError(f"{entry.name!r} cannot name a tool: use up to 64 letters, digits, _ and -")
            entry.place = entry.name if by_name else ""
        self._update("tools", self.tools, owner, [(entry.name, entry) for entry in entries], remove)

    def set_resources(self, owner: str, resources: Iterable[Resource]) -> None:
        entries = [(resource.uri, self._entry(owner, resource)) for resource in resources]
        self._update("resources", self.resources, owner, entries)

    def set_prompts(self, owner: str, prompts: Iterable[Prompt | Callable[..., Any]]) -> None:
        entries = [self._entry(owner, prompt if isinstance(prompt, Prompt) else Prompt(prompt)) for prompt in prompts]
        self._update("prompts", self.prompts, owner, [(entry.name, entry) for entry in entries])

    def withdraw(self, owner: str) -> None:
        self.instructions.pop(owner, None)
        self.tool_barriers.pop(owner, None)
        self._update("tools", self.tools, owner, [], list(self.tools))
        self._update("resources", self.resources, owner, [], list(self.resources))
        self._update("prompts", self.prompts, owner, [], list(self.prompts))

    async def settle_tools(self, name: str | None) -> None:
        """Await the plugins' barriers before a call of the tool `name`; or, with None, before tools are listed."""
        for owner, barrier in list(self.tool_barriers.items()):
            if name is None or name not in self.tools or self.tools[name].owner == owner:
                await barrier(name)

    def find_resource(self, uri: str) -> tuple[Entry[Resource], dict[str, str]] | None:
        """The resource at a URI, and the values of its variables."""
        if uri in self.resources and "{" not in uri:
            return self.resources[uri], {}
        for template, entry in self.resources.items():
            if (variables := templates.match(template, uri)) is not None:
                return entry, variables
        return None

    def parameters(self, function: Callable[..., Any]) -> Parameters:
        return Parameters(function, (Call, self._leased))

    async def invoke(
        self, function: Callable[..., Any], parameters: Parameters, arguments: dict[str, Any], call: Call
    ) -> Any:
        """Call a plugin's function. A plain one runs in a thread, so that it cannot stall the loop."""
        leases = self._leased in parameters.provided.values()
        if leases:
            await call._learn_roots()
        with self._lease(call) if leases else contextlib.nullcontext() as leased:
            for name, kind in parameters.provided.items():
                arguments[name] = call if kind is Call else leased
            if parameters.is_async:
                return await function(**arguments)
            result = await trio.to_thread.run_sync(functools.partial(function, **arguments), abandon_on_cancel=True)
            return await result if inspect.isawaitable(result) else result

    def _entry(self, owner: str, offer: Offer) -> Entry[Offer]:
        function = offer.function
        name = offer.name or getattr(function, "__name__", "")
        try:
            parameters = self.parameters(function)
        except (TypeError, NameError) as error:
            raise GatewayError(f"{name}: {error}") from None
        description = offer.description or re.sub(r"(?<=\S)\n(?=[^\s-])", " ", inspect.getdoc(function) or "")
        return Entry(offer, owner, name, description, parameters)

    def _update(
        self,
        name: ListName,
        table: dict[str, Entry[Offer]],
        owner: str,
        entries: list[tuple[str, Entry[Offer]]],
        remove: Iterable[str] = (),
    ) -> None:
        seen = set()
        for key, _ in entries:
            if key in seen or (key in table and table[key].owner != owner):
                rival = owner if key in seen else table[key].owner
                raise GatewayError(f"the name {key} is taken among the {name} by plugin {rival}")
            seen.add(key)
        gone = [table.pop(key) for key in remove if key in table and table[key].owner == owner and key not in seen]
        table.update(entries)
        if entries or gone:
            self.announce(name)
