"""What a parameter of a local function is given. All calls of such a function stand in the function around it."""

from gateway.api import Definition, Facts, Invocation, Signature
from gateway_lsp_bridge.symbols.outline import word_pattern
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet


def only_argument(sheet: Sheet, outer: Definition, at: int, variable: str) -> tuple[int, int] | None:
    """The span of the one expression that can be the value of the variable at an offset; None if that is not sure.

    It is sure for a parameter that is never assigned, of a function or constructor within `outer` that has no decorator
    and is used only by one call.
    """
    *holders, function = [it for it in sheet.around(at) if it.is_type or "function" in it.kind] or [outer]
    if not (kind := sheet.language.signatures_type) or outer not in holders or not function.names:
        return None
    is_constructor = holders[-1].is_type and _name(sheet, function) in sheet.language.constructors
    called = holders[-1] if is_constructor else function
    if (holders[-1].is_type and not is_constructor) or any(_is_decorated(sheet, it) for it in (called, function)):
        return None
    uses = [it for it in _places(sheet, _name(sheet, called), outer.span) if it != called.names[0][0]]
    with unless_refused():
        reader = kind(sheet.facts, sheet.language.read)
        signature, call = reader.at(function.names[0][0]), reader.at(uses[0]) if len(uses) == 1 else None
        if not (isinstance(signature, Signature) and isinstance(call, Invocation)) or sheet.is_member(uses[0]):
            return None
        if is_constructor and reader.inner_calls(called.names[0][0], "own"):
            return None
        # Only a variable that is always followed by a dot is surely never bound again.
        if all(
            sheet.facts.mask.startswith(".", it + len(name))
            for it, name in signature.mentions.items()
            if name == variable
        ):
            return _argument(signature, call, variable)
    return None


def _argument(signature: Signature, call: Invocation, name: str) -> tuple[int, int] | None:
    arguments, parameters = call.arguments[call.leading :], signature.parameters[bool(signature.receiver) :]
    if any(each.spreads for each in arguments) or any(each.kind.endswith("rest") for each in parameters):
        return None
    names = [each.name for each in parameters if each.kind != "mark"]
    given = {each.name or own: each.value for own, each in zip(names, arguments, strict=False)}
    return given.get(name)


def _name(sheet: Sheet, definition: Definition) -> str:
    return sheet.text.string[slice(*definition.names[0])]


def _places(sheet: Sheet, word: str, span: tuple[int, int]) -> list[int]:
    found = word_pattern(word).finditer(sheet.text.string, *span)
    return [each.start() for each in found if sheet.mark(each.start()) != Facts.COMMENT]


def _is_decorated(sheet: Sheet, definition: Definition) -> bool:
    head = sheet.facts.head(definition.span[0], definition.names[0][0])
    return any(kind.name == "DECORATOR" for kind, _ in head.parts)
