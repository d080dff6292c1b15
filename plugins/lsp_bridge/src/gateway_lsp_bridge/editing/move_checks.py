"""The checks that may refuse the move of a definition, before and after its edits are worked out."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Final, TypeVar

import trio

from gateway.api import GatewayError, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import hidden_users
from gateway_lsp_bridge.editing.module_readers import Readers
from gateway_lsp_bridge.editing.obstacles import hidden_imports
from gateway_lsp_bridge.editing.optional_modules import OptionalModules
from gateway_lsp_bridge.editing.postponement import Postponement
from gateway_lsp_bridge.editing.redraft import Redraft
from gateway_lsp_bridge.editing.refactoring import refusal
from gateway_lsp_bridge.editing.relocation import Relocation
from gateway_lsp_bridge.served import holds_tests, lines_with_errors
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.symbols.uses import Uses, subject_at
from gateway_lsp_bridge.usage.exports import Exports

T = TypeVar("T")

AS_TEXT: Final = "move it as text"
_FREE: Final = re.compile(r"(?<![\w.])\w++")


async def in_thread(work: Callable[[], T]) -> T:
    """Run a step of a move in a thread, since it may parse many files. Its error becomes a refusal."""
    try:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True)
    except GatewayError as error:
        raise refusal(str(error), advice=AS_TEXT) from None


async def refuse_unfit_files(workspace: Workspace, target: Target, new: Path) -> None:
    """Refuse a target that is not at the top level, and a new file that cannot take it."""
    language, name = workspace.language(target.path), workspace.name(new)
    if target.symbol and target.symbol.depth:
        raise refusal(f"{'.'.join(target.symbol.names)} is not at the top level of its file", advice=AS_TEXT)
    if new == target.path:
        raise GatewayError(f"it is in {name} already")
    other = workspace.language(new)
    is_alike = other is language or (language.namespace and other.namespace == language.namespace)
    if new.is_dir() or not is_alike or other.modules_type.extracts:
        raise GatewayError(f"nothing was written: new_path must be a file of {language.name}, and {name} is none")
    if workspace.is_dependency(target.path, new) or await workspace.ignored([target.path]):
        raise GatewayError(f"nothing was written: {workspace.name(target.path)} is no source of this project")
    if not new.exists() and (hidden := await hidden_imports(workspace, [language], new, language.import_word(new))):
        listed = answers.first_few(hidden, str, 2000)
        raise refusal(f"{name} would hide a module that is imported here", listed, "choose another name")


async def hidden_user(workspace: Workspace, target: Target, move: Relocation) -> str:
    """Why a framework or a test runner may need the definition where it is. Empty if none does."""
    subject = await subject_at(workspace, sheets := Sheets(workspace), target, move.name)
    language, facts = subject.language, sheets[target.path].facts
    heads = (facts.head(each.span[0]) for each in move.statements)
    decorated = next(filter(None, (hidden_users.of_decorators(language, it, move.name) for it in heads)), "")
    if decorated and not move.stays_bound:
        return f"{decorated}, and nothing may load the new file"
    if language.tests and re.fullmatch(language.tests, move.name):
        was_found, is_found = (holds_tests(workspace, path, facts.code) for path in (move.source, move.target))
        if was_found and not is_found:
            return f"a test runner would not look for {move.name} in {workspace.name(move.target)}"
    return await hidden_users.of_name(workspace, sheets, subject)


async def make_it_load(
    workspace: Workspace,
    move: Relocation,
    uses: Uses,
    importers: Mapping[Path, Sequence[Path]],
    *,
    is_passed_on: bool,
    force: bool,
) -> list[str]:
    """Postpone the new imports that would break a cycle or load an optional module. Returns the notes that say so."""

    def is_taken(path: Path, name: str) -> bool:
        if name != move.name:  # We have searched for no other.
            return True
        return is_passed_on if path == move.source else Readers(move, uses.named, path).take(name)

    failing = None
    with unless_refused():
        failing = await lines_with_errors(workspace, await workspace.server(move.source), move.source)
    optional = await in_thread(lambda: OptionalModules(move, importers, failing or ()))
    imports = Postponement(move.files, move.source, move.target, is_taken)
    if not force and await in_thread(optional.loads_the_new_file):
        raise refusal(f"{move.target.name} is only imported on demand, and would be loaded always")
    await in_thread(lambda: imports.keep_unloaded(optional.gained()))
    still_gained = await in_thread(optional.gained)
    if still_gained and not force:
        raise refusal(f"{move.source.name} is only loaded on demand, and so is what {move.name} needs")
    if (failure := await in_thread(imports.untangle)) and not force:
        advice = "choose another file, or first move what the two files share to a third"
        raise refusal(failure.reason(workspace.name), advice=advice)
    return [
        f"note: so that the modules still load, {workspace.name(path)} has a new import {place}"
        for path, place in dict.fromkeys(imports.postponed)
    ]


async def refuse_broken_examples(workspace: Workspace, move: Relocation) -> None:
    """Refuse to part an example that the tests run from a name of the old file. It runs with its own file's names."""
    files, old = move.files, move.files.before(move.source)
    if not (old and examples.spans(files.language, files.text(move.source).string)):
        return
    for path in move.source, move.target:
        new = await in_thread(functools.partial(files.after, path))
        code = new.namespace.facts.code if new else ""
        texts = (code[start:end] for start, end in examples.spans(files.language, code))
        words = {word for text in texts for word in _FREE.findall(text)}
        lost = sorted(word for word in words if new and old.binds(word) and not new.binds(word))
        if lost and await examples.are_run(workspace, files.language, workspace.root_of(move.source)):
            raise refusal(f"an example that the tests run would lack {lost[0]} in {workspace.name(path)}")


async def refuse_new_members(workspace: Workspace, files: Redraft, naming: Mapping[Path, Sequence[Path]]) -> None:
    """Refuse to add an export to a module that code uses as a value, as in `{...filters}`, and so would see.

    `naming` has, for the old and for the new file, the files that may import it.
    """
    for path, holders in naming.items():
        old, new = files.before(path), await in_thread(functools.partial(files.after, path))
        gained = sorted(new.exported - old.exported) if old and new and new.namespace.chooses_exports else []
        if gained and (use := Exports(workspace, workspace.root_of(path)).use_as_a_value(path, holders)):
            reason = f"{workspace.name(path)} would get the export {gained[0]}, and is used as a value"
            raise refusal(reason, answers.places(workspace, use[0], [Sheet(workspace, use[0]).spot(use[1])]))
