"""Asking git what it tracks and what it ignores. Every call blocks, so it belongs in a thread.

Git only reads here: it takes no lock, runs no command that the repository names, and fetches nothing.
"""

import contextlib
import os
import select
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from gateway.protocol.errors import GatewayError

_GIT: Final = ("git", "-c", "core.fsmonitor=false", "-c", "sparse.expectFilesOutsideOfPatterns=true")
_KEPT_VARIABLES: Final = ("GIT_CONFIG_", "GIT_CEILING_DIRECTORIES", "GIT_DISCOVERY_ACROSS_FILESYSTEM")
_OUR_VARIABLES: Final = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "GIT_FLUSH": "1", "LC_ALL": "C"}
_TIMEOUT_SECONDS: Final = 20
_FIELDS: Final = 4  # The fields in one answer of `check-ignore`: the rule's file, line and pattern, and the path.
_FALSE: Final = ("false", "no", "off", "0")


class GitFailed(GatewayError):
    """Git is not installed, refuses the repository, or gave no answer."""


class NoRepository(GitFailed):
    """The folder is in no working tree."""


class Repository:
    """The repository around one real folder. Paths are relative to that folder.

    `depend_on` is told of each file outside the working tree that holds rules, before git reads it.
    """

    def __init__(self, folder: str, depend_on: Callable[[str], None]) -> None:
        self._folder = folder
        self._checker: subprocess.Popen[bytes] | None = None
        names = ("index", "info/exclude", "config", "config.worktree")
        options = [word for name in names for word in ("--git-path", name)]
        in_work_tree, *lines = self._run("rev-parse", "--is-inside-work-tree", "--show-cdup", *options).splitlines()
        if in_work_tree != "true":
            raise NoRepository(f"{folder} is in no working tree")
        if len(lines) != len(names) + 1:
            raise GitFailed("the repository's path holds a line break")
        self.top, self.index, *own = (os.path.normpath(os.path.join(folder, line)) for line in lines)
        self._prefix = f"{os.path.relpath(folder, self.top)}/"
        settings = self._settings({*own, *user_settings()}, depend_on)
        excludes = settings.get("core.excludesfile", f"{_settings_folder()}/ignore")
        depend_on(os.path.join(self.top, os.path.expanduser(excludes)))
        sparse, cone = (settings.get(f"core.sparsecheckout{end}", "false") not in _FALSE for end in ("", "cone"))
        # Such a checkout can leave a .gitignore off the disk, and git then reads it from the index.
        self._rules_in_index = sparse and not cone
        if self._rules_in_index:
            depend_on(self.index)

    def tracked(self) -> Iterator[tuple[str, bool]]:
        """Each path in the index, and whether it is marked skip-worktree. A submodule is one path."""
        return ((entry[2:], entry[0] == "S") for entry in self._run("ls-files", "-z", "-t").split("\0")[:-1])

    def ignored(self, paths: Sequence[str]) -> list[bool]:
        """Whether the rules match each path; "" is the folder itself. One process answers all calls until `rest`."""
        # With "./" first, a name that starts with a colon is not taken for pathspec magic.
        questions = b"".join(os.fsencode(f"./{self._prefix}{path}".rstrip("/")) + b"\0" for path in paths)
        try:
            fields = self._exchange(questions, _FIELDS * len(paths)).split(b"\0")
        except OSError as error:
            raise GitFailed(f"git check-ignore failed: {error}") from None
        return [pattern[:1] not in (b"", b"!") for pattern in fields[2::_FIELDS]]

    def rest(self) -> None:
        """End the process that answers `ignored`, which does not read a rule twice."""
        checker, self._checker = self._checker, None
        if checker:
            with checker:
                checker.kill()

    def _exchange(self, questions: bytes, fields: int) -> bytes:
        """Send `questions` to git, and read `fields` fields back.

        It writes and reads in turns, since either pipe may fill up.
        """
        self._checker = checker = self._checker or subprocess.Popen(
            [*_GIT, "check-ignore", "--stdin", "-z", "-v", "-n", *([] if self._rules_in_index else ["--no-index"])],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.top,
            env=_environment(),
        )
        assert checker.stdin is not None and checker.stdout is not None
        to_git, from_git = checker.stdin.fileno(), checker.stdout.fileno()
        os.set_blocking(to_git, False)
        unsent, answers, pipes = memoryview(questions), bytearray(), select.poll()
        pipes.register(from_git, select.POLLIN)
        while fields:
            with contextlib.suppress(BlockingIOError):
                unsent = unsent[os.write(to_git, unsent) :] if unsent else unsent
            if not (pipes.poll(_TIMEOUT_SECONDS * 1000) and (data := os.read(from_git, 1 << 16))):
                raise GitFailed("git check-ignore gave no answer")
            answers += data
            fields -= data.count(0)
        return bytes(answers)

    def _settings(self, sources: set[str], depend_on: Callable[[str], None]) -> dict[str, str]:
        """Git's settings. They are read again if they came from a file that was not among the `sources`."""
        for source in sources:
            depend_on(source)
        settings, found = {}, set()
        fields = self._run("config", "--list", "--show-origin", "-z").split("\0")
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            key, _, value = setting.partition("\n")
            settings[key] = value
            if origin.startswith("file:"):
                found.add(source := os.path.normpath(os.path.join(self.top, origin.removeprefix("file:"))))
                if key.startswith(("include.", "includeif.")):
                    found.add(os.path.join(os.path.dirname(source), os.path.expanduser(value)))
        return settings if found <= sources else self._settings(sources | found, depend_on)

    def _run(self, *arguments: str) -> str:
        try:
            result = subprocess.run(
                [*_GIT, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=self._folder,
                env=_environment(),
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitFailed(f"cannot run git: {error}") from None
        if result.returncode:
            said = " ".join(result.stderr.decode(errors="replace").split())
            raise (NoRepository if "not a git repository (or any" in said else GitFailed)(f"git says: {said}")
        return os.fsdecode(result.stdout)


def user_settings() -> list[str]:
    """The files that hold git's settings for all repositories, or would."""
    system = os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [system, chosen]
    return [system, os.path.expanduser("~/.gitconfig"), f"{_settings_folder()}/config"]


def _settings_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def _environment() -> dict[str, str]:
    """Our environment, without the variables that would point git at another repository. A git hook sets those."""
    kept = (name for name in os.environ if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES))
    return {name: os.environ[name] for name in kept} | _OUR_VARIABLES
