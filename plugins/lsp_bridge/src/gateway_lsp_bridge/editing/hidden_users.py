"""What depends on a definition without a use of its name: the language, a framework, a base type, the next member."""

import re
from collections.abc import Sequence
from pathlib import Path

from gateway.api import Definition, Head, Language, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing.built_names import place_that_builds
from gateway_lsp_bridge.editing.extents import Extent
from gateway_lsp_bridge.impact.dependents import affected
from gateway_lsp_bridge.symbols.outline import Symbol, holds, order
from gateway_lsp_bridge.symbols.overrides import Hierarchy, Name
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.symbols.unnamed_uses import is_implicit
from gateway_lsp_bridge.symbols.verdicts import Place


async def of_name(
    workspace: Workspace,
    sheets: Sheets,
    subject: Subject,
    kin: Sequence[Place] = (),
    hierarchy: Hierarchy | None = None,
) -> str:
    """Why a definition needs its name though nothing in the project may use it; empty if it does not."""
    home, at = subject.homes[0]
    if is_implicit(subject.language, subject.word) and not sheets[home].has_trait(at, "explicit"):
        return f"the language may call {subject.word} without naming it"
    line, name = sheets[home].text.string[max(at - 200, 0) : at].rpartition("\n")[2], workspace.name(home)
    conventions = subject.language.conventions.items()
    if any(re.search(where, f"/{name}") and re.search(what, line + subject.word) for where, what in conventions):
        return f"a framework finds {subject.word} in {name} by its name"
    if subject.scope is not Scope.MEMBER:
        return "" if subject.scope is Scope.LOCAL else _built_in(workspace, sheets, [home], subject.word)
    hierarchy, types = hierarchy or Hierarchy(workspace, sheets), set[Name]()
    for member in [subject.homes[0], *((path, sheets[path].offset(spot) or 0) for path, spot in kin)]:
        types |= await hierarchy.relatives(own) if (own := hierarchy.type_of(member)) else set()
        for path, at in await hierarchy.inherited(member, subject.word):
            if workspace.is_dependency(path, home):
                (place,) = answers.places(workspace, path, [sheets[path].spot(at)])
                return f"a library may call {subject.word}, which overrides {place}"
        for path, at in sorted(await hierarchy.fulfilled(member)):
            if workspace.is_dependency(path, home):
                (place,) = answers.places(workspace, path, [sheets[path].spot(at)])
                return f"a library's value may stand for the interface with {subject.word}, through {place}"
    for (path, at), base in hierarchy.unknown_bases.items():
        if (path, at) in types and not workspace.is_dependency(path, home):
            (place,) = answers.places(workspace, path, [sheets[path].spot(base)])
            return f"{subject.word} may override a member of a type that cannot be found, at {place}"
    return _built_in(workspace, sheets, sorted({home, *(path for path, _ in types)}), subject.word)


def _built_in(workspace: Workspace, sheets: Sheets, paths: Sequence[Path], word: str) -> str:
    for path in paths:
        if (at := place_that_builds(sheets[path], word)) is not None:
            (place,) = answers.places(workspace, path, [sheets[path].spot(at)])
            return f"the name {word} may be built at run time, at {place}"
    return ""


def of_decorators(language: Language, head: Head, word: str) -> str:
    found = (text.strip() for kind, text in head.parts if kind.name == "DECORATOR")
    decorator = next((each for each in found if language.registers and re.match(language.registers, each)), "")
    return decorator and f"`{decorator.splitlines()[0][:80]}` may hand {word} to a framework"


def of_template(target: Target, head: Head, word: str) -> str:
    """Why the compiler may choose a definition where the code names only its template."""
    templates = [text for kind, text in head.parts if kind.name == "TEMPLATE"]
    at = target.text.offset(target.position)
    after = target.text.string[at : at + len(word) + 40]
    is_special = templates and (re.search(r"<\s*>\s*\Z", templates[-1]) or re.match(r"\w+\s*<", after))
    return f"this {word} specializes a template, and any use of that may need it" if is_special else ""


def of_position(target: Target, extent: Extent, symbols: Sequence[Symbol]) -> str:
    """Why later members need this one in its place: their values are counted."""
    later = (
        _counted_by_grammar(extent, extent.definition) if extent.definition else _counted_by_outline(target, symbols)
    )
    return later and f"the value of {later} would shift, unless you first give it its own"


def _counted_by_grammar(extent: Extent, own: Definition) -> str:
    facts = extent.around.facts
    later = [
        each.names[0]
        for each in facts.definitions
        if each.container == own.container and each.span > own.span and each.names
    ]
    shifted = (
        span for index, span in enumerate(later) if facts.roles.get(span[0]) in ("indexed", "counted" * (not index))
    )
    return next((facts.code[start:end] for start, end in shifted), "")


def _counted_by_outline(target: Target, symbols: Sequence[Symbol]) -> str:
    own, text = target.symbol, target.text
    assert own is not None
    enums = [each for each in symbols if each.kind == "enum" and each.depth == own.depth - 1]
    members = [
        each
        for each in symbols
        for enum in enums
        if holds(enum.range, own.position) and holds(enum.range, each.position)
    ]
    following = next(
        (each for each in members if each.depth == own.depth and order(each.position) > order(own.position)), None
    )
    if following is None or following.kind not in ("member", "enum", "constant"):
        return ""
    code = text.string[text.offset(following.range["start"]) : text.offset(following.range["end"])]
    return "" if "=" in code else following.names[-1]


async def of_its_type(workspace: Workspace, sheets: Sheets, subject: Subject) -> list[Path]:
    """The files that name a member's type. There it may stand for an interface that asks for the member.

    If a protocol of the language has the name, as a loop has C++'s `begin`, any file that can get such a value counts.
    """
    (path, at), protocols = subject.homes[0], subject.language.duck_typed
    is_member = subject.scope is Scope.MEMBER
    holder = (sheets[path].qualifier(at) or [subject.holder])[-1] if is_member else ""
    named = await workspace.mentioning(holder, workspace.root_of(path), sources_only=True) if holder else []
    may_serve = is_member or (subject.is_callable and not sheets[path].facts.is_parsed)  # C++ finds free ones too.
    is_of_a_protocol = may_serve and protocols and re.fullmatch(protocols, subject.word)
    return [*named, *await affected(workspace, [path])] if is_of_a_protocol else named


async def of_its_members(workspace: Workspace, target: Target) -> list[Path]:
    """The files that may use an enumeration's members without naming it, as code in C does."""
    return await affected(workspace, [target.path]) if target.symbol and target.symbol.kind == "enum" else []
