"""What hangs on a path and would break by a move: links, submodules, a module of the new name, an import cycle."""

import contextlib
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import trio

from gateway.api import Language, Text, UnreadableFile, Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.editing import loading
from gateway_lsp_bridge.editing.redraft import Redraft
from gateway_lsp_bridge.editing.refactoring import refusal
from gateway_lsp_bridge.impact import versions
from gateway_lsp_bridge.served import holds_tests, import_word


def refuse_a_submodule(workspace: Workspace, old: Path) -> None:
    """Refuse to move a submodule or a worktree, whose path git keeps in files outside it."""
    for folder, folders, names in () if old.is_symlink() else os.walk(old):
        folders[:] = [name for name in folders if name != ".git"]
        if ".git" in names:
            reason = f"{workspace.name(Path(folder))} is a git submodule or worktree"
            raise refusal(reason, advice="move it with `git mv` or `git worktree move`")


def refuse_losing_a_file(workspace: Workspace, members: Sequence[Path], moved: Callable[[Path], Path]) -> None:
    """Refuse to move a file out of sight of a tool that finds it by its path. No import names such a file."""
    for path in members:
        pattern, old, new = workspace.language(path).found_by_path, workspace.name(path), workspace.name(moved(path))
        if pattern and re.search(pattern, f"/{old}") and not re.search(pattern, f"/{new}"):
            raise refusal(f"a tool finds {old} by its path, and would not find {new}")
        if _hides_its_tests(workspace, path, moved(path)):
            raise refusal(f"a test runner finds {old} by its path, and would not find {new}")


def _hides_its_tests(workspace: Workspace, old: Path, new: Path) -> bool:
    """A helper that is only named like a file of tests has none to lose."""
    with contextlib.suppress(UnreadableFile):
        if holds_tests(workspace, old) and not holds_tests(workspace, new, code := workspace.text(old).string):
            tests = workspace.language(old).tests
            return not tests or re.search(rf"\b(?:{tests})\s*+[(:]", code) is not None
    return False


async def refuse_hiding_a_module(workspace: Workspace, languages: list[Language], old: Path, new: Path) -> None:
    """Refuse a new name that would hide an imported module. `languages` are those of the code that moves."""
    word = new.name if old.is_dir() else import_word(workspace, new)
    if word != import_word(workspace, old) and (hidden := await hidden_imports(workspace, languages, new, word)):
        raise refusal(f"it may hide the `{word}` that is imported here", answers.first_few(hidden, str, 2000))


async def hidden_imports(workspace: Workspace, languages: list[Language], new: Path, word: str) -> list[str]:
    """The imports of `word` that would lead to a new file or folder. A server may go on finding the other module."""
    root, hidden = workspace.root_of(new), []
    for path in await workspace.mentioning(word, root, sources_only=True):
        if (language := workspace.language(path)) in languages:
            text, modules = workspace.text(path), language.modules_type(root)
            for start, end in language.read(text.string).import_statements:
                if modules.would_hide(new, text.string[start:end]):
                    hidden.append(answers.place(workspace, path, text.position(start)))
    return hidden


async def against_a_cycle(
    workspace: Workspace, members: Sequence[Path], moved: Callable[[Path], Path]
) -> Callable[[], Awaitable[None]] | None:
    """A check for when the move is on the disk. Where an import loads a module's packages first, another folder may
    change the order of loading, so that a cycle breaks. No type checker sees that.
    """
    kinds = {path: workspace.language(path).namespace_type for path in members if path.parent != moved(path).parent}
    if not (leaving := [path for path, kind in kinds.items() if kind and kind.loads_packages]):
        return None
    languages = workspace.languages(root := workspace.root_of(leaving[0]))

    def failures(paths: list[Path]) -> dict[Path, dict[str, loading.Failure]]:
        def read(path: Path) -> Text:
            return Text((versions.read(path) or b"").decode("utf-8-sig", "replace"))

        return loading.failures(Redraft(root, languages, read, paths[0], paths[0]).before, paths)

    before = {moved(entry): own for entry, own in (await trio.to_thread.run_sync(failures, leaving)).items()}

    async def verify() -> None:
        for entry, own in (await trio.to_thread.run_sync(failures, list(map(moved, leaving)))).items():
            for name in own.keys() - before.get(entry, {}).keys():
                raise refusal(own[name].reason(workspace.name))

    return verify


async def refuse_dangling_links(workspace: Workspace, root: Path, moved: Callable[[Path], Path]) -> None:
    """Refuse a move after which a symlink would miss its file. `moved` gives where a file or folder will be."""
    dangling = []
    for link in filter(Path.exists, await workspace.links(root)):
        written = link.readlink()
        target, then = (Path(os.path.normpath(each.parent / written)) for each in (link, moved(link)))
        if then != moved(target):
            dangling.append(f"{workspace.name(link)} -> {written}")
    if dangling:
        raise refusal("a symlink would no longer lead to its file", dangling)
