"""How far a change can reach. It is followed from function to caller while that is sure, and from there by imports."""

import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec
import trio

from gateway.api import Workspace
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.impact.dependents import Changed, Dependents
from gateway_lsp_bridge.impact.surroundings import around
from gateway_lsp_bridge.served import holds_tests
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.overrides import unless_refused
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.targets import Target
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses, places_of_code
from gateway_lsp_bridge.symbols.uses import Uses
from gateway_lsp_bridge.usage import words
from gateway_lsp_bridge.usage.exports import Exports
from gateway_lsp_bridge.usage.inventory import Entry, inventory
from gateway_lsp_bridge.usage.unseen_callers import UnseenCallers, is_called_by_its_name

_FOLLOWED: Final = 30
"""The most functions whose callers are sought."""
_SHARE_OF_TIME: Final = 0.2


class User(msgspec.Struct, frozen=True):
    path: Path
    spot: Spot
    doubt: str
    holder: Entry | None


class Spread:
    """What one change reaches, as it is worked out."""

    def __init__(self, workspace: Workspace, root: Path) -> None:
        self._workspace, self._root, self._sheets = workspace, root, Sheets(workspace)
        self._unseen = UnseenCallers(workspace, self._sheets, {}, Exports(workspace, root), {})
        self._callers: dict[tuple[Path, Entry | None], str] = {}
        """The functions that reach the change, each with the chain of calls by which it does."""
        self.users: list[User] = []
        self.files: dict[Path, str] = {}
        """All that it reaches, the nearest first, each with how that is known."""
        self.widened: dict[Path, str] = {}
        """The files from which imports are followed, each with the reason."""
        self._followed: Sequence[Path] = ()

    async def of_symbol(self, target: Target) -> None:
        workspace, now = self._workspace, trio.current_time()
        until = now + _SHARE_OF_TIME * (workspace.deadline - now)
        self.users = await self._users(uses := await all_uses(workspace, target))
        home = await self._holder(target.path, target.text.offset(target.position))
        if holds_tests(workspace, target.path):
            self.files[target.path] = "defines it"
        if (
            reason := await self._why_unfollowed(target.path, home)
            if home and home.name == uses.word
            else "it is local"
        ):
            self.widened[target.path] = reason
        self._callers[target.path, home] = ""
        queue = deque(self._take(self.users, uses.word))
        for _number in range(_FOLLOWED):
            if not queue or trio.current_time() > until:
                break
            path, entry = queue.popleft()
            if reason := await self._why_unfollowed(path, entry):
                self.widened.setdefault(path, reason)
            else:
                caller = Target(path, text := workspace.text(path), text.position(entry.at))
                queue += self._take(await self._users(await all_uses(workspace, caller)), self._callers[path, entry])
        for path, _ in queue:
            self.widened.setdefault(path, "it has many callers")
        await self.of_files(Changed(list(self.widened)), "defines it")

    def _take(self, users: Sequence[User], chain: str) -> list[tuple[Path, Entry]]:
        """Add the files of a function's users, and return those of its callers that are new."""
        new = []
        for each in users:
            self.files.setdefault(each.path, f"{'may use' if each.doubt else 'uses'} {chain}")
            if self._is_for_tests(each.path):  # Other tests may import it.
                self.widened.setdefault(each.path, "")
            elif each.holder is None or each.holder.kind != "function":
                self.widened.setdefault(each.path, f"{chain.partition(' ')[0]} is used outside a function")
            elif (each.path, each.holder) not in self._callers:
                self._callers[each.path, each.holder] = f"{each.holder.name} -> {chain}"
                new.append((each.path, each.holder))
        return new

    async def of_files(self, changed: Changed, how: str) -> None:
        """Add some files, all that depend on them, and the tests that a provider file among those serves."""
        workspace, self._followed = self._workspace, changed.own
        self.files |= {path: how for path in changed.own if path.is_file() and path not in self.files}
        importers = await Dependents.in_project(await around(workspace, self._root)).of(workspace, changed)
        for source in changed.own[:_FOLLOWED]:  # Tests that are named after a file are the nearest.
            word = workspace.language(source).import_word(source).strip("_")
            for path in (it for it in importers if word in re.split(r"[\W_]", it.name) and holds_tests(workspace, it)):
                self.files.setdefault(path, f"by imports, and named after {source.name}")
        for path in importers:
            self.files.setdefault(path, "by imports")
        for path in [it for it in (*self.files, *changed.own) if it.name in workspace.language(it).provider_files]:
            for other in await workspace.files(path.parent):
                if holds_tests(workspace, other):
                    self.files.setdefault(other, f"through {workspace.name(path)}")

    async def add_examples(self) -> set[Path]:
        """Add the files whose examples the tests run, if a change may reach those. Returns all such files.

        An example's imports are not known, so any may be reached once the importers of some code are.
        """
        workspace = self._workspace
        reached = [*self._followed, *self.files, *(path for path, _ in self._callers)]
        if any(workspace.language(path).kind == "data" for path in reached):  # Its examples may be in any language.
            reached = await workspace.files(self._root)
        languages = {each for each in map(workspace.language, reached) if each.examples}
        found = {path for each in languages for path in await examples.holders(workspace, each, self._root)}
        if any(workspace.language(path).kind != "data" for path in self._followed):
            for path in sorted(found, key=str):
                self.files.setdefault(path, "has examples that the tests run")
        return found

    def _is_for_tests(self, path: Path) -> bool:
        return path.name in self._workspace.language(path).provider_files or holds_tests(self._workspace, path, "")

    async def _users(self, uses: Uses) -> list[User]:
        """The uses that may run a symbol. Its definitions, imports and exports are left out."""
        found = []
        for (path, spot), doubt in places_of_code(self._sheets, uses).items():
            sheet = self._sheets[path]
            at = sheet.offset(spot) or 0
            is_definition = sheet.defined_at(at) and not (sheet.is_member(at) or sheet.role(at) == "packed")
            is_passive = is_definition or sheet.is_in_import(at) or sheet.role(at) == "exported"
            if (doubt or not is_passive) and not self._workspace.is_dependency(path, path):
                found.append(User(path, spot, doubt, await self._holder(path, at)))
        return found

    async def _holder(self, path: Path, at: int) -> Entry | None:
        """The innermost definition around an offset. What stands before a function's name runs as the file loads."""
        with unless_refused():
            entries = await inventory(self._workspace, path) if self._workspace.language(path).grammar else []
            return next((each for each in reversed(entries) if each.at <= at < each.span[1]), None)
        return None

    async def _why_unfollowed(self, path: Path, entry: Entry) -> str:
        held, unseen = await words.holders(self._workspace, self._root, words.pieces(entry.name)), self._unseen
        is_called = is_called_by_its_name(self._workspace, path, entry, held) or await unseen.may_call(path, entry)
        is_called = is_called or await unseen.is_handed_on(path, entry)
        return f"{entry.name} may be called without being named" if is_called else ""
