"""What a plugin offers to agents: tools, resources and prompts, each a function with a little description."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

import msgspec

Completer = Callable[..., Sequence[str] | Awaitable[Sequence[str]]]


class Tool(msgspec.Struct, frozen=True):
    """A tool, for when a bare function does not say enough.

    The function returns text, a `ToolResult`, or any other value, which is sent as JSON. If it is not `async`, it runs
    in a thread.
    """

    function: Callable[..., Any]
    name: str = ""
    """The tool's name. By default it is the function's."""
    description: str = ""
    """The tool's description. By default it is the function's docstring."""
    writes: bool | None = None
    """False says that the tool changes no file.

    Only such a tool runs under `--read-only`. None tells clients nothing.
    """
    listed: bool = True
    """A tool that is not listed can still be called."""
    input_schema: Mapping[str, Any] | None = None
    """A JSON schema to use in place of the annotations.

    The function then gets all arguments, unchecked, as `arguments`.
    """
    annotations: Mapping[str, Any] = {}
    """MCP's other hints, such as `destructiveHint` and `openWorldHint`. `readOnlyHint` defaults by `writes`."""
    prominent: bool = False
    """Ask clients that hide tools behind a search to show this one from the start."""

    @property
    def _only_reads(self) -> bool:
        """Whether the tool changes nothing at all, not even the gateway's state."""
        return self.writes is False and self.annotations.get("readOnlyHint") is not False


class ToolResult(msgspec.Struct, frozen=True):
    """A result that is more than text: MCP content blocks, as they go on the wire."""

    content: Sequence[dict[str, Any]]
    is_error: bool = False
    structured: dict[str, Any] | None = None


class Resource(msgspec.Struct, frozen=True):
    """A resource; or, if `uri` has variables such as `{name}`, `{+path}` or `{?a,b}`, a template of them.

    The function takes the variables and returns text or bytes.
    """

    uri: str
    function: Callable[..., Any]
    name: str = ""
    description: str = ""
    mime_type: str = "text/plain"
    instances: Callable[..., Any] | None = None
    """A function that lists a template's resources for `resources/list`. It returns a mapping from URI to name."""
    watch: Callable[..., AbstractAsyncContextManager[object]] | None = None
    """A context manager that is held during a subscription.

    It takes the variables, `call`, and `changed`, a function to call.
    """
    complete: Mapping[str, Completer] = {}
    """For a variable, a function that takes `prefix` and returns suggestions."""


class Prompt(msgspec.Struct, frozen=True):
    """A prompt. The function returns the user's text, or a list of `(role, text or content block)`."""

    function: Callable[..., Any]
    name: str = ""
    description: str = ""
    complete: Mapping[str, Completer] = {}
