"""A change of one function's parameters, and what it makes of the lists of its overloads and overrides."""

import typing
from collections.abc import Sequence
from typing import Final

import msgspec

from gateway.api import GatewayError, Parameter, Signature

BY_POSITION: Final = ("positional", "either")
BY_NAME: Final = ("either", "named")
_KINDS: Final = typing.get_args(typing.get_type_hints(Parameter)["kind"])


class Change(msgspec.Struct, frozen=True):
    """The old and the new parameters that take arguments. A parameter that stays has the same name in both."""

    old: Sequence[Parameter]
    new: Sequence[Parameter]

    @property
    def removed(self) -> list[Parameter]:
        return [each for each in self.old if each.name not in by_name(self.new)]

    @property
    def added(self) -> list[Parameter]:
        return [each for each in self.new if each.name not in by_name(self.old)]

    @property
    def keeps_calls(self) -> bool:
        """Whether every call that fitted the old list means the same with the new one."""
        new, (old_order, new_order) = by_name(self.new), (_in_order(each) for each in (self.old, self.new))
        if self.removed or new_order[: len(old_order)] != old_order:
            return False
        is_kept = all(new[it.name].kind == it.kind and new[it.name].is_optional >= it.is_optional for it in self.old)
        return is_kept and all(each.is_optional for each in self.added)


def by_name(parameters: Sequence[Parameter]) -> dict[str, Parameter]:
    return {each.name: each for each in parameters}


def of_kind(parameters: Sequence[Parameter], *kinds: str) -> list[Parameter]:
    return [each for each in parameters if each.kind in kinds]


def taking_arguments(parameters: Sequence[Parameter], *, has_receiver: bool) -> list[Parameter]:
    return [each for each in parameters[has_receiver:] if each.kind != "mark"]


def _in_order(parameters: Sequence[Parameter]) -> list[str]:
    return [each.name for each in of_kind(parameters, *BY_POSITION, "rest")]


def carried_over(change: Change, other: Signature) -> Change:
    """The same change for an overload or an override, which keeps its own names and types.

    Raises a `GatewayError` with the reason if that is not sure.
    """
    own = taking_arguments(other.parameters, has_receiver=bool(other.receiver))
    theirs, before = _counterparts(change.old, own), by_name(change.old)
    extras = [each for each in own if each not in theirs.values()]
    hidden = [each for each in change.old if each.name not in theirs and each.kind in (*BY_POSITION, *BY_NAME)]
    if hidden and not change.keeps_calls:
        for rest in (each for each in of_kind(own, "rest", "named_rest") if each.name in other.mentions.values()):
            raise GatewayError(f"it takes {hidden[0].name} through `{rest.text}`")
    new, gap = list[Parameter](), ""
    for each in change.new:
        old, counterpart = before.get(each.name), theirs.get(each.name)
        if old and not counterpart:
            gap = gap or (each.name if each.kind in BY_POSITION else "")
        elif gap and each.kind in BY_POSITION and (counterpart or not (each.is_optional or of_kind(own, "rest"))):
            raise GatewayError(f"it lacks {gap}, which would stand before {each.name}")
        elif old and counterpart:
            kept = each if counterpart.text == old.text else counterpart
            new.append(msgspec.structs.replace(kept, kind=counterpart.kind if each.kind == old.kind else each.kind))
        elif not (gap and each.kind in BY_POSITION):
            new += [] if each.kind.endswith("rest") and of_kind(own, each.kind) else [each]
    return Change(own, sorted([*new, *extras], key=lambda each: max(_KINDS.index(each.kind), 1)))


def _counterparts(old: Sequence[Parameter], own: Sequence[Parameter]) -> dict[str, Parameter]:
    """For each of the `old`, the one of another list that gets the same argument."""
    found: dict[str, Parameter] = {}
    for kinds in (BY_POSITION, ("rest",), ("named_rest",)):
        found |= {each.name: it for each, it in zip(of_kind(old, *kinds), of_kind(own, *kinds), strict=False)}
    left = by_name([each for each in of_kind(own, *BY_NAME) if each not in found.values()])
    return {each.name: left[each.name] for each in of_kind(old, *BY_NAME) if each.name in left} | found
