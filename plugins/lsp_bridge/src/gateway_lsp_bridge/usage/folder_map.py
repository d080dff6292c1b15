"""A map of a folder: its files with their definitions. Where not all fit, those that most files name are kept."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import trio

from gateway.api import GatewayError, Incomplete, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.served import code_among, holds_tests
from gateway_lsp_bridge.usage import words
from gateway_lsp_bridge.usage.inventory import Entry, inventory

_ROOM: Final = answers.BUDGET - 900
_LINES: Final = 225
_FOLDERS_SHOWN: Final = 12

_Item = tuple[Path, Entry]


async def code_under(workspace: Workspace, folder: Path) -> list[Path]:
    """The project's code in a folder; or, in a library's or an ignored one, all code that lies there."""
    root = workspace.root_of(folder)
    if folder.is_relative_to(root) and (paths := await workspace.files(folder)):
        return code_among(workspace, root, paths)

    def walked() -> list[Path]:
        return [Path(each, name) for each, _, names in sorted(os.walk(folder)) for name in sorted(names)]

    return code_among(workspace, root, await trio.to_thread.run_sync(walked, abandon_on_cancel=True))


async def inventories(workspace: Workspace, paths: Sequence[Path], share: float) -> dict[Path, list[Entry]]:
    """Each file's definitions, read within a `share` of the time that is left. A caveat counts the files not read."""
    found, unread = {}, Counter[str]()
    until = trio.current_time() + share * (workspace.deadline - trio.current_time())
    for number, path in enumerate(paths):
        if number % 50 == 49:
            workspace.progress(f"reading {number + 1} of {len(paths)} files")
        try:
            await trio.lowlevel.checkpoint()
            if trio.current_time() > until:
                raise Incomplete("there was no time for them; call again")
            found[path] = await inventory(workspace, path)
        except GatewayError as error:
            unread[str(error)] += not workspace.language(path).incidental or isinstance(error, Incomplete)
    workspace.caveats += [
        f"{answers.count(number, 'file')} left out: {why}" for why, number in unread.items() if number
    ][:3]
    return found


async def folder_map(workspace: Workspace, folder: Path, depth: int, limit: int | None, offset: int) -> list[str]:
    files = await inventories(workspace, await code_under(workspace, folder), 0.7)
    # Of overloads the last is kept. The members are the types' functions.
    named = {
        (path, each.holder, each.name): (path, each)
        for path, own in files.items()
        for each in own
        if not each.holder or (depth > 1 and each.kind == "function")
    }
    items, total = list(named.values()), f"{answers.count(len(named), 'symbol')} in {answers.count(len(files), 'file')}"
    if not (limit or offset) and _fitting(folder, items) == len(items):
        return [*_lines(workspace, folder, items, list(files)), total]
    ranked = (await _by_use(workspace, folder, items))[offset:]
    shown = ranked[: limit or _fitting(folder, ranked)]
    lines = _lines(workspace, folder, shown, list(files))
    if len(shown) < len(ranked):
        lines.append(
            f"(the {len(shown)} most used are shown; name a file or a folder, or pass offset={offset + len(shown)})"
        )
    return [*lines, total]


async def _by_use(workspace: Workspace, folder: Path, items: Sequence[_Item]) -> list[_Item]:
    """The items, most used first: by how many other files hold both the name and that of its module or folder.

    Members come after all else, and tests after those.
    """
    paths = {path for path, _ in items}
    modules = {
        path: {words.key(workspace.language(path).import_word(path)), words.key(path.parent.name)} for path in paths
    }
    wanted = {words.key(each.name) for _, each in items}.union(*modules.values())
    held = {word: set(own) for word, own in (await words.holders(workspace, workspace.root_of(folder), wanted)).items()}
    near = {path: set[Path]().union(*(held.get(word, ()) for word in own)) for path, own in modules.items()}
    namesakes, tests = Counter(each.name for _, each in items), {path for path in paths if holds_tests(workspace, path)}

    def rank(item: _Item) -> tuple[object, ...]:
        path, each = item
        users = held.get(words.key(each.name), set())
        weight = len(users & near[path] - {path}) / namesakes[each.name]
        # A word of plain speech stands in many files that do not mean the definition.
        weight /= 5 if each.name.isalpha() and each.name.islower() else 1
        return (
            path in tests,
            bool(each.holder),
            each.name.startswith("_"),
            -weight / (3 if each.kind == "variable" else 1),
        )

    return sorted(items, key=rank)


def _fitting(folder: Path, items: Sequence[_Item]) -> int:
    """How many of the first fit an answer."""
    size, seen = 0, set()
    for number, (path, each) in enumerate(items):
        size += (
            len(each.header.encode(errors="replace")) + 12 + (path not in seen) * (len(str(path)) - len(str(folder)))
        )
        seen.add(path)
        if size > _ROOM or number + len(seen) > _LINES:
            return max(number, 1)
    return len(items)


def _lines(workspace: Workspace, folder: Path, items: Sequence[_Item], files: Sequence[Path]) -> list[str]:
    by_file = defaultdict(list)
    for path, each in items:
        by_file[path].append(each)
    lines = [f"in {workspace.name(folder) if folder != workspace.root_of(folder) else '.'}/"]
    for path in (each for each in files if each in by_file):
        lines.append(str(path.relative_to(folder)))
        for each in sorted(by_file[path], key=lambda it: it.at):
            is_apart = each.holder and all(it.name != each.holder for it in by_file[path])
            lines.append(
                f"  {each.line}: {'  ' * bool(each.holder)}{each.header}" + f" [in {each.holder}]" * bool(is_apart)
            )
    rest = Counter(_entry_of(path, folder) for path in files if path not in by_file)
    others = [f"{name} ({number})" if name.endswith("/") else name for name, number in rest.most_common()]
    return [*lines, f"other files: {answers.some(others, _FOLDERS_SHOWN)}"] if others else lines


def _entry_of(path: Path, folder: Path) -> str:
    """The entry of the folder that is, or holds, a file."""
    first, *more = path.relative_to(folder).parts
    return f"{first}/" if more else first
