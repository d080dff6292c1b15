"""An editor learns a server's capabilities once. What a later version gains can reach it only as registrations."""

from typing import Final

from gateway_reloader.wrapping.frames import Json, at

# A server's capability, and the request that it stands for. The editor's own capability has the request's name.
_REQUESTS: Final = {
    f"{name}Provider": f"textDocument/{name}"
    for name in (
        *("completion", "hover", "signatureHelp", "declaration", "definition", "typeDefinition", "implementation"),
        *("references", "documentHighlight", "documentSymbol", "codeAction", "codeLens", "documentLink", "rename"),
        *("foldingRange", "selectionRange", "linkedEditingRange", "semanticTokens", "moniker", "inlineValue"),
        *("inlayHint", "diagnostic", "inlineCompletion"),
    )
} | {
    "documentFormattingProvider": "textDocument/formatting",
    "documentRangeFormattingProvider": "textDocument/rangeFormatting",
    "documentOnTypeFormattingProvider": "textDocument/onTypeFormatting",
    "workspaceSymbolProvider": "workspace/symbol",
    "executeCommandProvider": "workspace/executeCommand",
}
_NAMED_APART: Final = {
    "colorProvider": ("textDocument/documentColor", "colorProvider"),
    "callHierarchyProvider": ("textDocument/prepareCallHierarchy", "callHierarchy"),
    "typeHierarchyProvider": ("textDocument/prepareTypeHierarchy", "typeHierarchy"),
}
_REFRESHES: Final = {
    "semanticTokens": "workspace/semanticTokens/refresh",
    "codeLens": "workspace/codeLens/refresh",
    "inlayHint": "workspace/inlayHint/refresh",
    "inlineValue": "workspace/inlineValue/refresh",
    "foldingRange": "workspace/foldingRange/refresh",
    "diagnostics": "workspace/diagnostic/refresh",
}


def gains(told: Json, current: Json, editor: Json) -> tuple[list[Json], list[str]]:
    """Registrations for what `current` has and `told` had not, and the methods that this editor cannot register."""
    registrations, out_of_reach = [], []
    for name, options in current.items():
        if (name in _REQUESTS or name in _NAMED_APART) and _on(options) and not _on(told.get(name)):
            method, feature = _NAMED_APART.get(name) or (_REQUESTS[name], _REQUESTS[name].partition("/")[2])
            area = method.partition("/")[0]
            if at(editor, area, feature, "dynamicRegistration"):
                selector: Json = {"documentSelector": None} if area == "textDocument" else {}
                given = options if isinstance(options, dict) else {}
                registrations.append(
                    {"id": f"gateway-reload-{name}", "method": method, "registerOptions": selector | given}
                )
            else:
                out_of_reach.append(method)
    return registrations, out_of_reach


def refreshes(editor: Json) -> list[str]:
    """The requests that make this editor ask again for what it shows."""
    return [method for feature, method in _REFRESHES.items() if at(editor, "workspace", feature, "refreshSupport")]


def _on(capability: object) -> bool:
    return capability is not None and capability is not False
