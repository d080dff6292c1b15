"""What tool files and hosted servers have in common."""

from collections.abc import Sequence
from typing import Any, Final, Protocol

import msgspec

from gateway.api import Call, ToolResult

ANYTHING: Final[dict[str, Any]] = {"type": "object", "properties": {}}


class Offer(msgspec.Struct, frozen=True, rename="camel"):
    """A tool, as its origin describes it."""

    name: str
    description: str | None = None
    input_schema: dict[str, Any] = msgspec.field(default_factory=ANYTHING.copy)
    annotations: dict[str, Any] | None = None
    failure: str = ""
    """Why it cannot be called."""


class Origin(Protocol):
    label: str
    prefix: str
    offers: Sequence[Offer]
    failure: str
    checks_arguments: bool

    def expects(self, name: str) -> bool:
        """Whether it is loading code that seems to define this tool."""

    async def settle(self, *, called: bool) -> None:
        """The barrier: afterwards `offers` reflects every earlier save. `called` says that one of them is wanted."""

    async def call(self, offer: Offer, arguments: dict[str, Any], call: Call) -> ToolResult | str: ...
