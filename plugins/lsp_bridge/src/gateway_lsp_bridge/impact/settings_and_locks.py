"""Changes that reach code through no import that we can follow: settings, dependencies, and files that are embedded."""

from collections.abc import Collection, Iterable
from pathlib import Path

from gateway.api import Language, Workspace, glob_matches


async def wholly_affected(
    workspace: Workspace, root: Path, changed: Collection[Path], outside: Collection[Path] = ()
) -> list[Language]:
    """The languages all of whose files may be affected. Imports are not followed from files `outside` the root."""
    languages = workspace.languages(root)
    names = {path.name for path in (*changed, *outside)}
    found = [languages.of(path) for path in outside]
    for language in languages.values():
        if any(glob_matches(glob, name) for glob in language.lock_files for name in names):
            found.append(language)
    found = [user for language in set(found) for user in languages.users(language)]
    # Files are matched by name, since a compiler's flags name a header by a path that starts wherever it runs.
    settings = await workspace.settings(root) if names else {}
    for server in workspace.descriptions(root):
        if any(map(server.reads_settings_from, names)) or any(it.name in names for it in settings.get(server.name, ())):
            found += (languages.by_file[key] for key in server.languages)
    return list(dict.fromkeys(found))


def is_lock(workspace: Workspace, root: Path, name: str) -> bool:
    """Whether a file of this name lists dependencies."""
    return any(glob_matches(glob, name) for each in workspace.languages(root).values() for glob in each.lock_files)


def is_setting(workspace: Workspace, root: Path, name: str) -> bool:
    """Whether a file of this name is a server's settings or lists dependencies."""
    return is_lock(workspace, root, name) or any(
        each.reads_settings_from(name) for each in workspace.descriptions(root)
    )


async def embedders(workspace: Workspace, root: Path, changed: Collection[Path]) -> list[Path]:
    """The files that embed other files as they compile. Empty if only code has changed."""
    languages = workspace.languages(root)
    if all(languages.of(path).kind == "code" for path in changed):
        return []
    found: list[Path] = []
    for language in languages.values():
        if language.modules_type.embeds:
            found += await _embedders_in(workspace, root, language)
    return sorted(found)


async def _embedders_in(workspace: Workspace, root: Path, language: Language) -> Iterable[Path]:
    languages, embedded = workspace.languages(root), language.modules_type.embedded
    return await workspace.search(
        root,
        ("embedders", language.name),
        lambda name: languages.of(name) is language,
        lambda data: any(embedded(data.decode(errors="replace"))),
    )
