"""The requests that are the same in both eras: listing and using tools, resources and prompts."""

import base64
import difflib
import logging
from collections.abc import Awaitable, Callable
from typing import Any, Final, TypeVar

import msgspec

from gateway.mcp import revisions
from gateway.mcp.calls import Call, CannotAsk
from gateway.mcp.offers import Completer, Resource, Tool, ToolResult
from gateway.mcp.registry import Entry, Registry
from gateway.mcp.schemas import ArgumentError
from gateway.protocol.errors import GatewayError, Incomplete
from gateway.protocol.jsonrpc import INTERNAL_ERROR, INVALID_PARAMS, Json, RpcError

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_COMPLETIONS: Final = 100
_CAVEATS_WIDTH: Final = 600


class _Named(msgspec.Struct):
    name: str
    arguments: Json | None = None


class _Completion(msgspec.Struct):
    class Reference(msgspec.Struct):
        name: str = ""
        uri: str = ""

    class Argument(msgspec.Struct):
        name: str
        value: str

    ref: Reference
    argument: Argument


def parse(params: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(params, shape)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_PARAMS, f"invalid params: {error}") from None


def _one_page(params: Json) -> None:
    if params.get("cursor") not in (None, ""):
        raise RpcError(INVALID_PARAMS, "unknown cursor: every list has one page, so leave it out")


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode()


def _tools_for(registry: Registry, call: Call) -> list[Entry[Tool]]:
    listed = [entry for entry in registry.tools_in_order() if entry.offer.listed]
    return [entry for entry in listed if entry.offer._only_reads] if call.client.read_only else listed


async def list_tools(registry: Registry, call: Call, params: Json) -> Json:
    _one_page(params)
    await registry.settle_tools(None)
    return {"tools": [_listed(entry, call.revision) for entry in _tools_for(registry, call)]}


def _listed(entry: Entry[Tool], revision: str) -> Json:
    tool = entry.offer
    schema = tool.input_schema or entry.parameters.schema
    listed: Json = {"name": entry.name, "description": entry.description, "inputSchema": schema}
    annotations = ({} if tool.writes is None else {"readOnlyHint": not tool.writes}) | dict(tool.annotations)
    if annotations and revision >= revisions.SINCE_ANNOTATIONS:
        listed["annotations"] = annotations
    if tool.prominent and revision >= revisions.SINCE_TOOL_META:
        listed["_meta"] = {"anthropic/alwaysLoad": True}
    return listed


async def call_tool(registry: Registry, call: Call, params: Json) -> Json:
    named = parse(params, _Named)
    if registry.tool_barriers:
        await registry.settle_tools(named.name)
    entry = registry.tools.get(named.name)
    if entry is None or (call.client.read_only and entry.offer.writes is not False):
        near = difflib.get_close_matches(named.name, [entry.name for entry in _tools_for(registry, call)], 1)
        hint = f"did you mean {near[0]}?" if near else "list the tools to see what there is"
        if entry:
            hint = f"it {'writes' if entry.offer.writes else 'may write'}, and this client is read-only"
        reason = "; ".join([f"Unknown tool: {named.name}", hint, *call._notices])
        return _misuse(call, reason, as_result=registry.misuse_as_results)
    try:
        given = named.arguments or {}
        arguments = entry.parameters.check(given) if entry.offer.input_schema is None else {"arguments": given}
    except ArgumentError as error:
        as_result = registry.misuse_as_results or call.revision >= revisions.SINCE_ARGUMENT_ERRORS_AS_RESULTS
        return _misuse(call, f"Invalid arguments for {entry.name}: {error}", as_result=as_result)
    try:
        value = await registry.invoke(entry.offer.function, entry.parameters, arguments, call)
        result = value if isinstance(value, ToolResult) else ToolResult([_text(_as_text(value))])
    except Incomplete as error:
        result = ToolResult([_text(f"incomplete: {error}")])
    except (Exception, SystemExit) as error:
        if call.revision == revisions.MODERN and isinstance(error, CannotAsk):
            raise
        result = ToolResult([_text(f"Error: {_explain(entry.name, error)}")], is_error=True)
    return _tool_result(_with_remarks(result, call) if call._caveats or call._notices else result, call.revision)


def _with_remarks(result: ToolResult, call: Call) -> ToolResult:
    """A result with the reasons why it may lack something as its first line, and the gateway's notices after it."""
    content = list(result.content)
    first = content[0].get("text") if content else None
    if call._caveats and not result.is_error and not (first or "").startswith("incomplete:"):
        line = f"incomplete: {' '.join('; '.join(dict.fromkeys(call._caveats)).split())[:_CAVEATS_WIDTH]}"
        content[: bool(first)] = [content[0] | {"text": f"{line}\n{first}"} if first else _text(line)]
    content += (_text(f"note: {notice}") for notice in call._notices)
    return msgspec.structs.replace(result, content=content)


def _misuse(call: Call, reason: str, *, as_result: bool) -> Json:
    if not as_result:
        raise RpcError(INVALID_PARAMS, reason)
    return _tool_result(ToolResult([_text(f"Error: {reason}")], is_error=True), call.revision)


def _explain(name: str, error: BaseException) -> str:
    if isinstance(error, GatewayError):
        return str(error)
    log.error("%s failed", name, exc_info=error)
    return f"{name} failed with {type(error).__name__}: {error}"


def _tool_result(result: ToolResult, revision: str) -> Json:
    wire: Json = {"content": [revisions.fit_block(block, revision) for block in result.content]}
    if result.is_error:
        wire["isError"] = True
    if result.structured is not None and revision >= revisions.SINCE_STRUCTURED_CONTENT:
        wire["structuredContent"] = result.structured
    return wire


async def _invoke(registry: Registry, call: Call, function: Callable[..., Any], arguments: Json) -> Any:
    """Call the function of a resource or a prompt.

    Unlike a tool's, its failure can only be sent as a JSON-RPC error.
    """
    parameters = registry.parameters(function)
    try:
        return await registry.invoke(function, parameters, parameters.check(arguments), call)
    except RpcError:
        raise
    except Incomplete as error:
        raise RpcError(INTERNAL_ERROR, f"incomplete: {error}") from None
    except GatewayError as error:
        raise RpcError(INVALID_PARAMS, str(error)) from None


def _described(entry: Entry[Resource]) -> Json:
    return {"name": entry.name, "description": entry.description, "mimeType": entry.offer.mime_type}


async def list_resources(registry: Registry, call: Call, params: Json) -> Json:
    _one_page(params)
    resources = []
    for uri, entry in list(registry.resources.items()):
        if "{" not in uri:
            resources.append({"uri": uri} | _described(entry))
        # In the modern era, a list may not vary by connection.
        elif entry.offer.instances and call.revision != revisions.MODERN:
            instances = await _invoke(registry, call, entry.offer.instances, {})
            resources += [_described(entry) | {"uri": each, "name": name} for each, name in instances.items()]
    return {"resources": resources}


async def list_templates(registry: Registry, call: Call, params: Json) -> Json:
    _one_page(params)
    found = [{"uriTemplate": uri} | _described(entry) for uri, entry in registry.resources.items() if "{" in uri]
    return {"resourceTemplates": found}


def resource_at(registry: Registry, call: Call, uri: object) -> tuple[Entry[Resource], dict[str, str]]:
    if not isinstance(uri, str):
        raise RpcError(INVALID_PARAMS, "invalid params: uri must be a string")
    if found := registry.find_resource(uri):
        return found
    code = INVALID_PARAMS if call.revision == revisions.MODERN else revisions.RESOURCE_NOT_FOUND
    raise RpcError(code, f"Unknown resource: {uri}; list the resources and their templates", {"uri": uri})


async def read_resource(registry: Registry, call: Call, params: Json) -> Json:
    entry, variables = resource_at(registry, call, params.get("uri"))
    value = await _invoke(registry, call, entry.offer.function, variables)
    body = {"blob": base64.b64encode(value).decode()} if isinstance(value, bytes) else {"text": _as_text(value)}
    return {"contents": [{"uri": params["uri"], "mimeType": entry.offer.mime_type} | body]}


async def list_prompts(registry: Registry, call: Call, params: Json) -> Json:
    _one_page(params)
    prompts = []
    for entry in registry.prompts.values():
        schema = entry.parameters.schema
        arguments = [
            {"name": name, "description": about.get("description", ""), "required": name in schema.get("required", ())}
            for name, about in schema["properties"].items()
        ]
        prompts.append({"name": entry.name, "description": entry.description, "arguments": arguments})
    return {"prompts": prompts}


async def get_prompt(registry: Registry, call: Call, params: Json) -> Json:
    named = parse(params, _Named)
    if (entry := registry.prompts.get(named.name)) is None:
        raise RpcError(INVALID_PARAMS, f"Unknown prompt: {named.name}; there are: {', '.join(registry.prompts)}")
    value = await _invoke(registry, call, entry.offer.function, named.arguments or {})
    messages = [
        {"role": role, "content": _text(said) if isinstance(said, str) else revisions.fit_block(said, call.revision)}
        for role, said in ([("user", value)] if isinstance(value, str) else value)
    ]
    return {"description": entry.description, "messages": messages}


async def complete(registry: Registry, call: Call, params: Json) -> Json:
    asked = parse(params, _Completion)
    name, prefix = asked.argument.name, asked.argument.value
    entry = registry.prompts.get(asked.ref.name) or registry.resources.get(asked.ref.uri)
    if entry is None:
        raise RpcError(INVALID_PARAMS, f"no prompt or resource template {asked.ref.name or asked.ref.uri}")
    completer: Completer | None = entry.offer.complete.get(name)
    if completer:
        values = list(await _invoke(registry, call, completer, {"prefix": prefix}))
    else:
        choices = entry.parameters.schema["properties"].get(name, {}).get("enum", ())
        values = [str(choice) for choice in choices if str(choice).startswith(prefix)]
    more = len(values) > _MAX_COMPLETIONS
    return {"completion": {"values": values[:_MAX_COMPLETIONS], "total": len(values), "hasMore": more}}


METHODS: Final[dict[str, Callable[[Registry, Call, Json], Awaitable[Json]]]] = {
    "tools/list": list_tools,
    "tools/call": call_tool,
    "resources/list": list_resources,
    "resources/templates/list": list_templates,
    "resources/read": read_resource,
    "prompts/list": list_prompts,
    "prompts/get": get_prompt,
    "completion/complete": complete,
}
