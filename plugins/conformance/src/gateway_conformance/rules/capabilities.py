"""Rules about using what the other side did not declare. They are silent while its capabilities are unknown."""

from typing import Any, Final

from gateway_conformance.engine.session import Message, Session, dig, is_on
from gateway_conformance.rule import Fault, Faults, error, warning
from gateway_conformance.rules.requests import METHOD_NOT_FOUND
from gateway_conformance.spec.shapes import is_whole, shown

_ITEM: Final = "textDocument.completion.completionItem"
_SIGNATURE: Final = "textDocument.signatureHelp.signatureInformation"
_FORMATS: Final = {
    "textDocument/hover": "textDocument.hover.contentFormat",
    "textDocument/completion": f"{_ITEM}.documentationFormat",
    "completionItem/resolve": f"{_ITEM}.documentationFormat",
    "textDocument/signatureHelp": f"{_SIGNATURE}.documentationFormat",
}
_KINDS: Final = {
    "textDocument/completion": "textDocument.completion.completionItemKind.valueSet",
    "textDocument/documentSymbol": "textDocument.documentSymbol.symbolKind.valueSet",
    "workspace/symbol": "workspace.symbol.symbolKind.valueSet",
}
_LAST_ORIGINAL_KIND: Final = 18
# Where the text of the specification and the meta model differ. What predates capabilities needs none.
_CLIENT_PATHS: Final = {
    "window/showMessage": "",
    "window/showMessageRequest": "",
    "textDocument/publishDiagnostics": "",
    "workspace/codeLens/refresh": "workspace.codeLens.refreshSupport",
}
_SERVER_PATHS: Final = {
    "textDocument/didChange": "textDocumentSync.change",
    "textDocument/semanticTokens/full": "semanticTokensProvider.full",
    "typeHierarchy/supertypes": "typeHierarchyProvider",
    "typeHierarchy/subtypes": "typeHierarchyProvider",
}


def client_capability(session: Session, method: str) -> str:
    """The path of what a client declares to receive a method; empty if it needs nothing."""
    return _CLIENT_PATHS.get(method, session.model.methods[method].client)


def server_capability(session: Session, method: str) -> str:
    return _SERVER_PATHS.get(method, session.model.methods[method].server)


def declares(session: Session, method: str) -> bool:
    """Whether the server's result of `initialize` has the capability of a method."""
    path = server_capability(session, method)
    if path.startswith("textDocumentSync.") and is_whole(kind := dig(session.server, "textDocumentSync")):
        # A bare number says only how changes are sent; clients read the notifications around them into it.
        return bool(kind) and method != "textDocument/willSaveWaitUntil"
    return is_on(dig(session.server, path))


def serves(session: Session, method: str, *, still: bool = False) -> bool:
    """Whether the server has declared a method, or has ever registered its feature.

    With `still`, a registration does not count once the client has confirmed its end.
    """
    if declares(session, method) or (
        method in session.ever_registered and not (still and session.withdrawn.get(method))
    ):
        return True
    path = server_capability(session, method)
    for name, options in session.ever_registered.items():
        if still and session.withdrawn.get(name):
            continue
        if (spec := session.model.registered(name)) and spec.server and f"{path}.".startswith(f"{spec.server}."):
            rest = path[len(spec.server) + 1 :]
            if not rest or is_on(dig(options, rest)):
                return True
    return False


@warning("capabilities", "request", "notification")
def undeclared_client_capability(m: Message) -> Faults:
    """The server sends a method that the client did not declare.

    A missing capability means that the client cannot take it. Some answer with an error, and some never answer.
    """
    if (
        m.sender == "server"
        and m.spec
        and m.spec.sender == "server"
        and not m.method.endswith("Progress/create")
        and (path := client_capability(m.session, m.method))
        and m.session.lacks(path)
    ):
        yield Fault(f"the client did not declare `{path}`", m.body, "method")


@warning("capabilities", "request", "notification")
def undeclared_server_capability(m: Message) -> Faults:
    """The client sends a method that the server neither declared nor registered.

    A missing capability means that the server does not offer it.
    """
    session = m.session
    if (
        m.sender == "client"
        and m.spec
        and session.server is not None
        and m.spec.sender == "client"
        and (path := server_capability(session, m.method))
        and not serves(session, m.method, still=True)
    ):
        yield Fault(f"the server did not declare `{path}`", m.body, "method")


@warning("capabilities", "response")
def declared_method_not_found(m: Message) -> Faults:
    """A method that was declared fails with MethodNotFound.

    A capability is a promise to handle the method.
    """
    if "error" not in m.body or m.error_code != METHOD_NOT_FOUND or not m.spec or not m.request:
        return
    if m.request.early or m.request.late or m.method == "workspace/executeCommand":
        return
    if m.sender == "server":
        declared = bool(path := server_capability(m.session, m.method)) and declares(m.session, m.method)
    else:
        declared = bool(path := client_capability(m.session, m.method)) and is_on(dig(m.session.client, path))
    if declared:
        yield Fault(f"the {m.sender} declared `{path}`, but does not know {m.method}", m.body, "error", "code")


@error("initialize", "initialize any")
def position_encoding_not_offered(m: Message) -> Faults:
    """The server picks a position encoding that the client did not offer.

    It picks from `general.positionEncodings`. UTF-16 is always allowed.
    """
    chosen = dig(m.result, "capabilities.positionEncoding")
    if type(chosen) is str and chosen != "utf-16" and m.session.omits("general.positionEncodings", chosen):
        yield Fault(f"the client did not offer {shown(chosen)}", m.result, "capabilities", "positionEncoding")


@error("textDocument_rename", "initialize any")
def rename_options_without_prepare_support(m: Message) -> Faults:
    """`renameProvider` is an object although the client did not declare `prepareSupport`.

    Such a client may only be given a boolean.
    """
    options = dig(m.result, "capabilities.renameProvider")
    if type(options) is dict and m.session.lacks("textDocument.rename.prepareSupport"):
        yield Fault("the client did not declare `textDocument.rename.prepareSupport`", options)


@error("initialize", "initialize any")
def code_action_options_without_literal_support(m: Message) -> Faults:
    """`codeActionProvider` is an object although the client did not declare `codeActionLiteralSupport`.

    For such a client only a boolean is valid.
    """
    options = dig(m.result, "capabilities.codeActionProvider")
    if type(options) is dict:
        yield from _needs(m, "textDocument.codeAction.codeActionLiteralSupport", options)


def _needs(m: Message, path: str, within: Any, *keys: str) -> Faults:
    if m.session.lacks(path):
        yield Fault(f"the client did not declare `{path}`", within, *keys)


@warning("textDocument_completion", "textDocument/completion", "textDocument/signatureHelp")
def context_undeclared(m: Message) -> Faults:
    """A request for completion or signature help has a `context`, without `contextSupport`.

    The field is available only if the client declared that it would send it, so a server may not look.
    """
    if "context" in m.params:
        yield from _needs(m, f"{m.method.replace('/', '.')}.contextSupport", m.params, "context")


@warning("markupContent", "MarkupContent")
def undeclared_markup_kind(m: Message) -> Faults:
    """Documentation is Markdown although the client did not list Markdown for that feature.

    The client may show it as it is, with its backticks and escapes.
    """
    if m.sender == "server" and (path := _FORMATS.get(m.method)) and m.session.omits(path, "markdown"):
        for content in m.each("MarkupContent"):
            if content["kind"] == "markdown":
                yield Fault(f"the client did not list markdown in `{path}`", content, "kind")


@warning("textDocument_completion", "CompletionItem")
def undeclared_snippet(m: Message) -> Faults:
    """A completion is a snippet although the client did not declare `snippetSupport`.

    The client would insert placeholders such as `$1` into the text. A snippet with none does no harm, and passes.
    """
    if m.sender == "server" and m.session.lacks(f"{_ITEM}.snippetSupport"):
        for item in m.each("CompletionItem"):
            if item.get("insertTextFormat") == 2 and "$" in (
                dig(item, "textEdit.newText") or item.get("insertText", "")
            ):
                yield from _needs(m, f"{_ITEM}.snippetSupport", item, "insertTextFormat")


@warning("textDocument_completion", "InsertReplaceEdit")
def undeclared_insert_replace(m: Message) -> Faults:
    """A completion has an `InsertReplaceEdit` although the client did not declare `insertReplaceSupport`.

    The client looks for a `range`, which this edit does not have.
    """
    if m.sender == "server":
        yield from _needs(m, f"{_ITEM}.insertReplaceSupport", m.each("InsertReplaceEdit")[0])


@error("textDocument_completion", "CompletionList")
def undeclared_item_default(m: Message) -> Faults:
    """A completion list has a default that the client did not list in `completionList.itemDefaults`.

    Servers may use only those. The client ignores any other, and its items then lack the value.
    """
    path = "textDocument.completion.completionList.itemDefaults"
    for key in (defaults := m.each("CompletionList")[0].get("itemDefaults", {})):
        if m.session.omits(path, key):
            yield Fault(f"the client did not list {shown(key)} in `{path}`", defaults, key)


@error("textDocument_completion", "CompletionList")
def undeclared_apply_kind(m: Message) -> Faults:
    """A completion list has `applyKind` although the client did not declare `applyKindSupport`.

    Servers may not send it then: the client would replace what was meant to be merged.
    """
    if "applyKind" in (completions := m.each("CompletionList")[0]):
        yield from _needs(m, "textDocument.completion.completionList.applyKindSupport", completions, "applyKind")


@warning("textDocument_documentSymbol", *(f"{method} result" for method in _KINDS))
def undeclared_kind(m: Message) -> Faults:
    """A symbol or completion has a newer kind although the client declared no `valueSet`.

    Such a client knows only the first 18 kinds. One that declares any set promises to cope with all values.
    """
    if m.session.client is not None and dig(m.session.client, path := _KINDS[m.method]) is None:
        for item in m.each("CompletionItem", "DocumentSymbol", "SymbolInformation", "WorkspaceSymbol"):
            if item.get("kind", 0) > _LAST_ORIGINAL_KIND:
                yield Fault(f"kind {item['kind']} is sent, but the client did not declare `{path}`", item, "kind")


@warning("textDocument_definition", "LocationLink")
def undeclared_location_link(m: Message) -> Faults:
    """A result holds a `LocationLink` although the client did not declare `linkSupport` for that request.

    The client looks for `uri` and `range`, and finds neither.
    """
    if m.kind == "response":
        yield from _needs(m, f"{m.method.replace('/', '.')}.linkSupport", m.each("LocationLink")[0])


@warning("textDocument_documentSymbol", "DocumentSymbol")
def undeclared_symbol_hierarchy(m: Message) -> Faults:
    """Symbols come as a tree although the client did not declare `hierarchicalDocumentSymbolSupport`.

    The client expects a flat list with a `location` in each.
    """
    yield from _needs(m, "textDocument.documentSymbol.hierarchicalDocumentSymbolSupport", m.result)


@warning("textDocument_codeAction", "CodeAction")
def undeclared_code_action_literal(m: Message) -> Faults:
    """A result holds a `CodeAction` although the client did not declare `codeActionLiteralSupport`.

    The client expects commands only.
    """
    if m.method == "textDocument/codeAction":
        yield from _needs(m, "textDocument.codeAction.codeActionLiteralSupport", m.each("CodeAction")[0])


@warning("textDocument_signatureHelp", "ParameterInformation")
def undeclared_label_offsets(m: Message) -> Faults:
    """A parameter's label is a pair of offsets although the client did not declare `labelOffsetSupport`.

    The client expects a string.
    """
    for parameter in m.each("ParameterInformation"):
        if m.sender == "server" and type(parameter["label"]) is list:
            yield from _needs(m, f"{_SIGNATURE}.parameterInformation.labelOffsetSupport", parameter, "label")


@error("textDocument_signatureHelp", "SignatureHelp", "SignatureInformation")
def undeclared_null_active_parameter(m: Message) -> Faults:
    """`activeParameter` is null although the client did not declare `noActiveParameterSupport`.

    For any other client it is a number or absent.
    """
    # The text and the meta model put the capability in different places.
    if m.sender == "server" and m.session.lacks("textDocument.signatureHelp.noActiveParameterSupport"):
        for holder in m.each("SignatureHelp", "SignatureInformation"):
            if holder.get("activeParameter", 0) is None:
                yield from _needs(m, f"{_SIGNATURE}.noActiveParameterSupport", holder, "activeParameter")


@error("workspace_symbol", "WorkspaceSymbol", "SymbolInformation")
def undeclared_symbol_without_range(m: Message) -> Faults:
    """A workspace symbol has no range although the client did not declare `resolveSupport`.

    The range may be left for `workspaceSymbol/resolve` only if the client will ask.
    """
    for symbol in m.each("WorkspaceSymbol"):
        if m.method == "workspace/symbol" and "range" not in symbol["location"]:
            yield from _needs(m, "workspace.symbol.resolveSupport", symbol, "location")
