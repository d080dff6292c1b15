"""What a change of parameters makes of one call's arguments. Each keeps its parameter, and its manner where it can."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Final

import msgspec

from gateway.api import Argument, Signatures
from gateway_lsp_bridge.editing.parameter_lists import BY_NAME, BY_POSITION, Change, by_name, of_kind

Bound = dict[str, list[int]]
"""For each parameter that gets any, the indexes of its arguments."""
_SPREAD: Final = "**"
"""In a `Bound`, the key of the arguments that spread names, which may reach any parameter that has no other."""
_IS_SPREAD: Final = "its arguments are spread"


class Passed(msgspec.Struct, frozen=True):
    """An argument of the new call."""

    value: int | str
    """The index of an old one, or an expression."""
    name: str = ""


class Unsure(Exception):
    """A call cannot be rewritten. The message says why."""


def bound(change: Change, arguments: Sequence[Argument], *, is_lenient: bool) -> Bound | None:
    """Which old parameter gets each argument; None if they do not fit. A lenient language lets any be left out."""
    slots, named = of_kind(change.old, *BY_POSITION), by_name(of_kind(change.old, *BY_NAME))
    found: Bound = {}
    for index, each in enumerate(arguments):
        if each.spreads == "named_rest":
            found.setdefault(_SPREAD, []).append(index)
            continue
        if each.spreads and (slots or not of_kind(change.old, "rest")):
            raise Unsure(_IS_SPREAD)
        if not each.name:
            takers = [slots.pop(0)] if slots else of_kind(change.old, "rest")
        else:
            takers = [named[each.name]] if each.name in named else of_kind(change.old, "named_rest")
        if not takers or (takers[0].name in found and not takers[0].kind.endswith("rest")):
            return None
        found.setdefault(takers[0].name, []).append(index)
    served = {*found, *(named if _SPREAD in found else ())}
    return found if is_lenient or all(each.is_optional or each.name in served for each in change.old) else None


def rearranged(
    change: Change,
    arguments: Sequence[Argument],
    given: Bound,
    values: Mapping[str, str],
    nameable: Collection[str],
    language: type[Signatures],
) -> list[Passed]:
    """A call's new arguments. `values` fill what it leaves out; only the `nameable` may newly be passed by name."""
    passed, spread = _for_each_parameter(change, arguments, given, values), given.get(_SPREAD, [])
    if spread and not _still_takes_spread_names(change, given, values):
        raise Unsure(_IS_SPREAD)
    slots, rest = (
        of_kind(change.new, *BY_POSITION),
        [it for each in of_kind(change.new, "rest") for it in passed[each.name]],
    )
    old = by_name(change.old)
    for each in of_kind(change.new, *BY_POSITION, *BY_NAME):
        was_required = each.name in old and not old[each.name].is_optional
        if not (passed[each.name] or each.is_optional or was_required):
            raise Unsure(f"it needs a value for {each.name}: give one in arguments")

    def has_name(name: str) -> bool:
        return isinstance(value := passed[name][0], int) and bool(arguments[value].name)

    def with_so_many_in_place(count: int) -> list[Passed]:
        if not language.filler and (gap := next((it for it in slots[:count] if not passed[it.name]), None)):
            raise Unsure(f"it needs a value for {gap.name}, to keep the place of the next: give one in arguments")
        placed = [Passed(passed[each.name][0] if passed[each.name] else language.filler) for each in slots[:count]]
        named = [
            Passed(value, arguments[value].name if each.kind == "named_rest" and isinstance(value, int) else each.name)
            for each in change.new
            if each not in slots[:count] and each.kind != "rest"
            for value in passed[each.name]
        ]
        named += map(Passed, spread)
        named.sort(key=lambda each: each.value if isinstance(each.value, int) else len(arguments))
        return [*placed, *map(Passed, rest), *named]

    unnamed = (
        number
        for number, each in enumerate(slots, 1)
        if passed[each.name] and not (each.kind == "either" and (each.name in nameable or has_name(each.name)))
    )
    least = usual = len(slots) if rest else max(unnamed, default=0)
    for number, each in enumerate(slots[least:], least + 1):
        if not passed[each.name] or has_name(each.name):
            break
        if isinstance(passed[each.name][0], int) or not each.is_optional:
            usual = number
    # Arguments that are named can stay in their order.
    choices = (with_so_many_in_place(count) for count in range(usual, least - 1, -1))
    return next((each for each in choices if not _is_reordered(arguments, each)), None) or with_so_many_in_place(usual)


def _still_takes_spread_names(change: Change, given: Bound, values: Mapping[str, str]) -> bool:
    """Whether each name that a call may spread still reaches the parameter that it reached."""
    if of_kind(change.old, "named_rest") and not of_kind(change.new, "named_rest"):
        return False
    still_open = by_name(of_kind(change.new, *BY_NAME)).keys() - values.keys()
    return all(each.name in given or each.name in still_open for each in of_kind(change.old, *BY_NAME))


def _for_each_parameter(
    change: Change, arguments: Sequence[Argument], given: Bound, values: Mapping[str, str]
) -> dict[str, list[int | str]]:
    passed: dict[str, list[int | str]] = {each.name: list(given.get(each.name, ())) for each in change.new}
    added = by_name(of_kind(change.added, *BY_NAME))
    for rest in of_kind(change.old, "named_rest"):  # A new parameter takes the argument of its name from there.
        for index in (each for each in given.get(rest.name, ()) if arguments[each].name in added):
            passed[arguments[index].name] = [index]
            passed[rest.name] = [each for each in passed.get(rest.name, ()) if each != index]
    return {name: own or ([values[name]] if name in values else []) for name, own in passed.items()}


def side_effect(arguments: Sequence[Argument], passed: Sequence[Passed]) -> str:
    """How the new call may differ from the old one in what its arguments do; empty if it cannot."""
    kept = {each.value for each in passed}
    if any(each.effect == "any" and index not in kept for index, each in enumerate(arguments)):
        return "it would drop an argument that may have a side effect"
    return "it would reorder arguments that may have a side effect" if _is_reordered(arguments, passed) else ""


def _is_reordered(arguments: Sequence[Argument], passed: Sequence[Passed]) -> bool:
    order = [each.value for each in passed if isinstance(each.value, int) and arguments[each.value].effect != "none"]
    swapped = (pair for pair in itertools.combinations(order, 2) if pair[0] > pair[1])
    return order != sorted(order) and any(arguments[index].effect == "any" for pair in swapped for index in pair)
