"""Python's parameters and calls."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Final, Literal

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.syntax.facts import Facts
from gateway.syntax.signatures import Argument, Invocation, Parameter, Signature, Signatures
from gateway.syntax.trees import Tree, above, below, holder, parts, span

if TYPE_CHECKING:
    from gateway.syntax.parser import Node

_EFFECTS: Final = ("call", "await", "yield", "named_expression", "list_splat", "dictionary_splat", "for_in_clause")
_OWN_CLASS: Final = re.compile(r"cls|type\(self\)|(?:self\.)?__class__")
_ANY_CLASS: Final = re.compile(r"cls|type\(.*\)|(?:.*\.)?__class__", re.S)
_CLASS_METHODS: Final = ("__new__", "__init_subclass__", "__class_getitem__")
_LOOKS_AT_ALL: Final = (
    "isinstance",
    "issubclass",
    "hasattr",
    "super",
    "TypeVar",
    "suppress",
    "wraps",
    "update_wrapper",
)
_LOOKS_AT_THE_FIRST: Final = ("raises", "warns", "cast")
_PASSES_ON: Final = {
    "asyncio.to_thread": 0,
    **dict.fromkeys(["pytest.raises", "pytest.warns", "self.assertRaises", "self.assertWarns"], 1),
    **dict.fromkeys(["self.assertRaisesRegex", "self.assertWarnsRegex"], 2),
}
"""Functions that call their argument at this index with all the arguments after it."""
_MENTIONS: Final = ("type", "import_from_statement", "import_statement", "case_pattern", "dotted_name")
_SPREADS: Final[dict[str, Literal["rest", "named_rest"]]] = {"list_splat": "rest", "dictionary_splat": "named_rest"}


class PythonSignatures(Signatures):
    def __init__(self, facts: Facts, read: Callable[[str], Facts]) -> None:
        super().__init__(facts, read)
        self._tree = Tree(facts)

    def parameters(self, text: str) -> Sequence[Parameter]:
        code = f"def f({text}\n): ..."
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(code, "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise GatewayError(getattr(error, "msg", str(error))) from None
        tree = Tree(self.read(code))
        listed = parts(tree.root)[0].child_by_field_name("parameters")
        if listed is None or code[listed.end_byte :] != ": ...":
            raise GatewayError("it is more than a list")
        return list(_parameters(tree, listed))

    def values(self, text: str) -> Mapping[str, str]:
        try:
            with warnings.catch_warnings(action="ignore"):
                call = ast.parse(code := f"f({text}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError) as error:
            raise GatewayError(getattr(error, "msg", str(error))) from None
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
            raise GatewayError("each needs a name")
        pairs = [(ast.get_source_segment(code, each) or "").partition("=") for each in call.keywords]
        return {name.strip(): value.strip() for name, _, value in pairs}

    def at(self, name: int) -> Signature | Invocation | Literal["mention", "value"]:
        tree = self._tree
        node = tree.at(name)
        if function := holder(node, "name", "function_definition"):
            return self._signature(function)
        callee = holder(node, "attribute", "attribute") or node
        if (outer := callee.parent) and outer.type == "call" and _OWN_CLASS.fullmatch(tree.text(outer)):
            callee = outer
        callee = holder(callee, "value", "subscript") or callee
        if (call := holder(callee, "function", "call")) and not call.has_error:
            return self._invocation(call, callee)
        if (call := callee.parent and holder(callee.parent, "arguments", "call")) and not call.has_error:
            before, listed = _PASSES_ON.get(tree.field(call, "function")), parts(callee.parent)
            if before == listed.index(callee) and not any(each.type in _SPREADS for each in listed[:before]):
                return msgspec.structs.replace(self._invocation(call, callee), leading=before + 1)
        return "mention" if self._is_mention(callee) else "value"

    def constructors(self, name: int) -> Sequence[int]:
        names = (each.child_by_field_name("name") for each in self._within(name, "function_definition"))
        return [each.start_byte for each in names if each and self._tree.text(each) == "__init__"]

    def inner_calls(self, name: int, of: Literal["own", "parent"]) -> Sequence[int]:
        """The class's calls of its own constructor.

        A call of the parent's holds the constructor's name, and so is found anyway.
        """
        callees = (each.child_by_field_name("function") for each in self._within(name, "call") if of == "own")
        own = (each for each in callees if each and _OWN_CLASS.fullmatch(self._tree.text(each)))
        return [(each.child_by_field_name("attribute") or each).start_byte for each in own]

    def only_wraps(self, name: int) -> bool:
        tree, function = self._tree, holder(self._tree.at(name), "name", "function_definition")
        listed = function and function.child_by_field_name("parameters")
        if not (function and listed) or len(own := list(_parameters(tree, listed))) != 1:
            return False
        uses = (each for each in below(function.child_by_field_name("body")) if _is_variable(each))
        return all(self._is_mention(it) or self._is_passed_all(it) for it in uses if tree.text(it) == own[0].name)

    def _is_passed_all(self, callee: Node) -> bool:
        """Whether `callee` gets the `*args, **kwargs` of the function around it, which nothing else there reads."""
        tree, call = self._tree, holder(callee, "function", "call")
        wrapper = next(each for each in above(callee) if each.type == "function_definition")
        own = self._signature(wrapper)
        if not (call and isinstance(own, Signature)):
            return False
        written = [{"rest": "*", "named_rest": "**"}.get(each.kind, "") + each.name for each in own.parameters]
        names = [tree.text(each) for each in below(wrapper.child_by_field_name("body")) if _is_variable(each)]
        is_open = [each.kind for each in own.parameters if each.name != "self"] == ["rest", "named_rest"]
        is_unread = all(names.count(each.name) == 1 for each in own.parameters[-2:])
        return is_open and is_unread and list(map(tree.text, parts(call.child_by_field_name("arguments")))) == written

    def marked(self, parameters: Sequence[Parameter]) -> Sequence[Parameter]:
        marked, kinds = list(parameters), [each.kind for each in parameters]
        if "named" in kinds and "rest" not in kinds:
            marked.insert(kinds.index("named"), Parameter("*", "*", "mark"))
        if "positional" in kinds:
            marked.insert(kinds.count("positional"), Parameter("/", "/", "mark"))
        return marked

    def _within(self, name: int, kind: str) -> Iterator[Node]:
        """The nodes of one type in the class named at an offset, without those of inner classes."""
        own = holder(self._tree.at(name), "name", "class_definition")
        return (each for each in below(own, but=("class_definition",)) if each.type == kind)

    def _signature(self, function: Node) -> Signature | Literal["value"]:
        tree, listed = self._tree, function.child_by_field_name("parameters")
        if listed is None or function.has_error:
            return "value"
        outer = next(
            (each for each in above(function) if each.type in ("class_definition", "function_definition")), None
        )
        own_class = outer if outer and outer.type == "class_definition" else None
        decorators = " ".join(tree.text(each) for each in parts(function.parent) if each.type == "decorator")
        parameters = list(_parameters(tree, listed))
        receiver: Literal["", "instance", "implied"] = ""
        if own_class and "staticmethod" not in decorators and parameters and parameters[0].kind != "rest":
            is_implied = "classmethod" in decorators or tree.field(function, "name") in _CLASS_METHODS
            receiver = "implied" if is_implied else "instance"
        names = (each for each in below(function.child_by_field_name("body")) if _is_variable(each))
        mentions = {each.start_byte: tree.text(each) for each in names}
        obstacle = ""
        if re.search(r"property\b|\.(?:[gs]etter|deleter)\b", decorators):
            obstacle = "it is a property"
        elif "locals" in mentions.values():
            obstacle = "it reads its parameters through locals()"
        return Signature(
            span=span(function),
            brackets=span(listed),
            items=list(map(span, parts(listed))),
            parameters=parameters,
            receiver=receiver,
            mentions=mentions,
            is_structural=re.search(r"\bProtocol\b", tree.field(own_class, "superclasses")) is not None,
            obstacle=obstacle,
        )

    def _invocation(self, call: Node, callee: Node) -> Invocation:
        tree, listed = self._tree, call.child_by_field_name("arguments")
        assert listed
        arguments = []
        for each in [listed] if listed.type == "generator_expression" else parts(listed):
            is_named = each.type == "keyword_argument"
            value = (each.child_by_field_name("value") if is_named else None) or each
            first = next(it.end_byte for it in each.children if it.type == "=") if is_named else each.start_byte
            first += len(written := tree.code[first : each.end_byte]) - len(written.lstrip())
            name, spreads = tree.field(each, "name") if is_named else "", _SPREADS.get(each.type)
            arguments.append(Argument(span(each), (first, each.end_byte), name, spreads or "", _effect(value)))
        source = callee.child_by_field_name("object")
        if source is None or _ANY_CLASS.fullmatch(tree.text(source)):
            return Invocation(span(listed), arguments, "class")
        source = source.child_by_field_name("value") or source if source.type == "subscript" else source
        last = source.child_by_field_name("attribute") or source
        is_name = last.type == "identifier" and tree.text(last) != "self"
        return Invocation(span(listed), arguments, last.start_byte if is_name else "instance")

    def _is_mention(self, node: Node) -> bool:
        if node.type == "comment" or self.facts.roles.get(node.start_byte) == "exported":
            return True
        if holder(node, "object", "attribute"):  # A function's `__call__` and `__wrapped__` can be called.
            return not re.match(r"__(?!(?:name|qualname|doc|module)__)", self._tree.field(node.parent, "attribute"))
        for outer in above(node):
            if outer.type in (*_MENTIONS, "except_clause") or (
                outer.type == "comparison_operator" and outer == node.parent
            ):
                return True
            if outer.type == "argument_list":
                function = self._tree.field(outer.parent, "function").rpartition(".")[2]
                is_first = function in _LOOKS_AT_THE_FIRST and node.end_byte <= parts(outer)[0].end_byte
                return is_first or function in _LOOKS_AT_ALL or bool(holder(outer, "superclasses", "class_definition"))
            if outer.type.endswith(("statement", "assignment", "interpolation", "parameter", "block")):
                break
        return False


def _parameters(tree: Tree, listed: Node) -> Iterator[Parameter]:
    texts = [tree.text(each) for each in parts(listed)]
    is_named = False
    for index, (node, text) in enumerate(zip(parts(listed), texts, strict=True)):
        name = next((tree.text(each) for each in below(node) if each.type == "identifier"), text)
        parameter = Parameter(name, text, "named" if is_named else "either", "default" in node.type, [name])
        if text in ("*", "/"):
            parameter = Parameter(text, text, "mark")
        elif text.startswith("*"):
            parameter = Parameter(name, text, "named_rest" if text.startswith("**") else "rest", True, [name])
        elif "/" in texts[index:]:
            parameter = msgspec.structs.replace(parameter, kind="positional")
        is_named |= text.startswith("*")
        yield parameter


def _is_variable(node: Node) -> bool:
    is_label = holder(node, "attribute", "attribute") or holder(node, "name", "keyword_argument")
    return node.type == "identifier" and not is_label


def _effect(value: Node) -> Literal["none", "reads", "any"]:
    kinds = set() if value.type == "lambda" else {each.type for each in below(value, but=("lambda",))}
    return "any" if kinds.intersection(_EFFECTS) else "reads" if "identifier" in kinds else "none"
