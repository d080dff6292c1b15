"""Which files are the project's: those that git tracks, and the others that it does not ignore.

Where git has no answer, the ignore files are read by us. If it should have had one, `Checkout.doubt` says so.
"""

import logging
import os
import sys
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Final

from gateway.runtime import files, git
from gateway.runtime.file_states import FileStates
from gateway.runtime.ignore import RULE_FILES, IgnoreRules
from gateway.runtime.watchers import Watcher

log = logging.getLogger(__name__)

_NOTHING: Final = frozenset[str]()
_ANY_NAME: Final = "a name that only a wildcard matches"


class Checkout:
    """What git knows about one folder and all under it.

    The folder is the root, a repository inside it, or a symlinked folder.
    """

    def __init__(self, path: str, watcher: Watcher) -> None:
        self.path, self.real_path = path, os.path.realpath(path)
        self.edition = 0
        """A counter that rises whenever the answer to "is this ignored?" may have changed for any path."""
        self.doubt = ""
        """Why git does not answer, though there is a repository."""
        self.tracked: dict[str, set[str]] = {}
        """For each folder, the names of the tracked files in it and, ending in "/", of the folders that hold more."""
        self.skipped: list[str] = []
        """The tracked files that are marked skip-worktree."""
        self.git_judges = False
        self._repository: git.Repository | None = None
        self._rule_files, self._index = FileStates(watcher), FileStates(watcher)
        self._is_ignored = self._ignores_any_name = self._broke_off = self._is_second_try = False
        self._open()

    def is_outdated(self, guards_stirred: bool) -> bool:
        return self._broke_off or (guards_stirred and (self._rule_files.changed() or self._index.changed()))

    def refresh(self) -> set[str]:
        """Ask git again. Returns the files and folders that are to be judged anew."""
        if self.doubt or self._rule_files.changed():
            self._is_second_try = self._broke_off
            self._open()
            return {self.path}
        before, edition = self.tracked, self.edition
        self._read_index()
        if self.edition != edition:
            return {self.path}
        paths: set[str] = set()
        for folder in before.keys() | self.tracked.keys():
            names = before.get(folder, _NOTHING) ^ self.tracked.get(folder, _NOTHING)
            paths.update(f"{folder}/{name}".rstrip("/") for name in names)
        return paths

    def ask(self, folder: str, names: list[str]) -> dict[str, bool]:
        """Whether git ignores each of these entries. Empty if git fails."""
        assert self._repository is not None
        prefix = f"{folder}/"[len(self.path) + 1 :]
        try:
            return dict(zip(names, self._repository.ignored([prefix + name for name in names]), strict=True))
        except git.GitFailed as error:
            self._do_without_git(error)
            # Git also fails if a folder is replaced during the question, so it gets a second try.
            self._broke_off = not self._is_second_try
            return {}

    def rest(self) -> None:
        """End the git process that answers questions, if one is running."""
        self._is_second_try &= bool(self.doubt)
        if self._repository:
            self._repository.rest()

    def close(self) -> None:
        if self._repository:
            self._repository.rest()
        self._rule_files.clear()
        self._index.clear()

    def _open(self) -> None:
        self.close()
        self.edition += 1
        self._repository, self.tracked, self.skipped, self.doubt = None, {}, [], ""
        self.git_judges = self._broke_off = self._is_ignored = self._ignores_any_name = False
        folders = [str(folder).rstrip("/") for folder in (Path(self.real_path), *Path(self.real_path).parents)]
        if not any(map(self._holds_repository, folders)):
            return
        try:
            # A change to one of these files may allow a repository that git now refuses.
            for path in git.user_settings():
                self._rule_files.add(path)
            self._repository = repository = git.Repository(self.real_path, self._rule_files.add)
            if repository.top != self.real_path:
                for folder in folders[: self.real_path.count("/") - repository.top.rstrip("/").count("/") + 1]:
                    self._rule_files.add(f"{folder}/.gitignore")
                self._is_ignored, self._ignores_any_name = repository.ignored(["", _ANY_NAME])
        except git.NoRepository:
            return
        except git.GitFailed as error:
            self._do_without_git(error)
        self._read_index()

    def _holds_repository(self, folder: str) -> bool:
        """Whether a folder has a whole `.git`. One that `git init` is still making is watched until it is whole."""
        if not self._rule_files.add_existence(private := f"{folder}/.git"):
            return False
        for path in (private, f"{private}/config", f"{private}/info/exclude"):
            self._rule_files.add(path)
        parts = [self._rule_files.add_existence(f"{private}/{name}") for name in ("HEAD", "objects", "refs")]
        return all(parts) or os.path.isfile(private)

    def _read_index(self) -> None:
        if not self._repository:
            return
        self._index.clear()
        self._index.add(self._repository.index)
        tracked: dict[str, set[str]] = {self.path: set()}
        skipped = []
        try:
            for relative, is_skipped in self._repository.tracked():
                path = f"{self.path}/{relative}"
                if is_skipped:
                    skipped.append(path)
                folder, _, name = path.rpartition("/")
                while folder not in tracked:
                    tracked[folder] = {sys.intern(name)}
                    folder, _, name = folder.rpartition("/")
                    name += "/"
                tracked[folder].add(sys.intern(name))
        except git.GitFailed as error:
            self._do_without_git(error)
            self.edition += 1
            return
        self.tracked, self.skipped = tracked, skipped
        # A repository that ignores all of this folder, such as one of dotfiles around it, cannot say which files belong
        # to it.
        has_content = any(not name.startswith(".") for name in tracked[self.path])  # Not just a `.gitkeep`.
        git_judges = not (self.doubt or self._is_ignored or (self._ignores_any_name and not has_content))
        self.edition += git_judges != self.git_judges
        self.git_judges = git_judges

    def _do_without_git(self, error: git.GitFailed) -> None:
        self.git_judges = False
        self.doubt = f"files in {self.path} that git tracks but an ignore file matches are left out, since {error}"
        log.warning("%s", self.doubt)


class Verdicts:
    """Which entries of one folder the ignore rules match.

    A subfolder's name ends in "/". The verdicts hold while `is_current` is true.
    """

    __slots__ = ("_by_git", "_edition", "_folder", "_own_reading", "_stamps", "checkout")

    def __init__(self, folder: str, checkout: Checkout, outer: "Verdicts | None") -> None:
        self.checkout, self._edition, self._folder = checkout, checkout.edition, folder
        self._by_git: dict[str, bool] = {}
        stamps = tuple(files.stamp(f"{folder}/{name}") for name in RULE_FILES)
        self._stamps = stamps if any(stamps) else ()
        inherited = outer._own_reading if outer and outer.checkout is checkout else None
        self._own_reading: IgnoreRules = inherited if inherited and not self._stamps else IgnoreRules(folder, inherited)

    @property
    def tracked(self) -> Set[str]:
        return self.checkout.tracked.get(self._folder, _NOTHING)

    @property
    def has_rule_file(self) -> bool:
        return bool(self._stamps)

    def is_current(self, checkout: Checkout) -> bool:
        """Whether the checkout's rules and this folder's are unchanged.

        The caller must check the folders between them.
        """
        stamps = zip(RULE_FILES, self._stamps or [None] * len(RULE_FILES), strict=True)
        is_same = self.checkout is checkout and self._edition == checkout.edition
        return is_same and all(files.unchanged(f"{self._folder}/{name}", stamp) for name, stamp in stamps)

    def needs_git(self, name: str) -> bool:
        is_tracked_file = name in self.tracked and not name.endswith("/")
        return not is_tracked_file and name not in self._by_git and self.checkout.git_judges

    def learn(self, names: Iterable[str]) -> None:
        """Ask git, in one go, about those of `names` that have no verdict yet."""
        if self.checkout.git_judges and (new := list(filter(self.needs_git, names))):
            for name, verdict in self.checkout.ask(self._folder, new).items():
                # Git judged what it found on the disk. If that was of the other kind, an event is on its way.
                if _is_real_folder(f"{self._folder}/{name}") == name.endswith("/"):
                    self._by_git[name] = verdict

    def forget(self, name: str) -> None:
        self._by_git.pop(name, None)
        self._by_git.pop(f"{name}/", None)

    def match(self, name: str) -> bool:
        """Whether the rules match a name.

        This never runs git, so a name that was not passed to `learn` does not match.
        """
        if self.checkout.git_judges:
            return self._by_git.get(name, False)
        return self._own_reading.ignores(f"{self._folder}/{name}")

    def match_folder(self, name: str, *, is_link: bool) -> bool:
        """Whether the rules match a subfolder.

        This may run git. To git a link is a file, but whoever wrote `data/` means a link to a folder too.
        """
        self.learn([asked := name if is_link else f"{name}/"])
        return self.match(asked) or (is_link and self._own_reading.ignores(f"{self._folder}/{name}/"))


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path.rstrip("/"))
