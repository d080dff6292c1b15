"""The definitions that nothing can use. Before one is called so, each place of its name is judged."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.symbols import prose
from gateway_lsp_bridge.symbols.places import spots_of
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Kinship
from gateway_lsp_bridge.symbols.verdicts import NO_TIME, Judge, Verdict
from gateway_lsp_bridge.usage import words
from gateway_lsp_bridge.usage.exports import Exports
from gateway_lsp_bridge.usage.inventory import Entry
from gateway_lsp_bridge.usage.suspects import Suspect, Suspects, is_exempt, is_within
from gateway_lsp_bridge.usage.unseen_callers import UnseenCallers


class DeadCode:
    """One search for dead code among the definitions of `files`."""

    def __init__(self, workspace: Workspace, root: Path, files: Mapping[Path, Sequence[Entry]]) -> None:
        self._workspace, self._root, self._files = workspace, root, files
        self._sheets = Sheets(workspace)
        self.looked_at = 0

    async def find(self) -> list[Suspect]:
        """The dead definitions, in the order of their files. If time runs out, a caveat counts those not judged."""
        workspace = self._workspace
        names = {each.name for own in self._files.values() for each in own}
        modules = {words.key(workspace.language(path).import_word(path)) for path in self._files}
        workspace.progress(f"searching for {len(names)} names")
        pieces = (piece for name in names for piece in words.pieces(name))
        held = await words.holders(workspace, self._root, {*map(words.key, names), *pieces, *modules})
        suspects = Suspects(workspace, self._files, held)
        await suspects.clear_by_text()
        with trio.move_on_after(0.6 * (workspace.deadline - trio.current_time())):
            await suspects.clear_by_asking()
        self.looked_at = suspects.looked_at
        unseen = UnseenCallers(workspace, self._sheets, held, await self._exports(), self._heirs(held))
        return await self._judged(suspects.left(), held, unseen)

    async def _exports(self) -> Exports:
        workspace, paths = self._workspace, await self._workspace.files(self._root)
        languages = {path: language for path in paths if (language := workspace.language(path)).namespace}
        modules = {language: language.modules_type(self._root) for language in set(languages.values())}
        fronts = (it for it, own in languages.items() if it.stem in own.folder_files or modules[own].built_entries(it))
        return Exports(workspace, self._root, fronts)

    def _heirs(self, held: words.Holders) -> words.Holders:
        """For the name of each type, the files in which another may derive from it. Those of tests do not matter."""
        headers = {path: " ".join(it.header for it in own if it.kind == "type") for path, own in self._files.items()}
        types = {each.name for own in self._files.values() for each in own if each.kind == "type"}
        outside = {it for name in types for it in held.get(name, ())}.difference(headers)
        outside = {path for path in outside if not is_exempt(self._workspace, path)}
        return {
            name: [it for it in held.get(name, ()) if it in outside or name in headers.get(it, "")] for name in types
        }

    async def _judged(self, suspects: Sequence[Suspect], held: words.Holders, unseen: UnseenCallers) -> list[Suspect]:
        workspace, found, judged = self._workspace, list[Suspect](), 0
        in_data = await words.holders(workspace, self._root, (words.key(it.name) for _, it in suspects), in_code=False)
        with trio.move_on_at(workspace.deadline - 1):
            for path, entry in suspects:
                if judged % 50 == 0:
                    workspace.progress(f"judging {judged + 1} of {len(suspects)} definitions that may be unused")
                await trio.lowlevel.checkpoint()
                holders = [*held.get(key := words.key(entry.name), ()), *in_data.get(key, ())]
                is_spared = await unseen.is_offered(path, entry) or await unseen.may_call(path, entry)
                if (is_alive := is_spared or await self._has_a_use(unseen, path, entry, holders)) is None:
                    break
                found += [] if is_alive or await unseen.is_handed_on(path, entry) else [(path, entry)]
                judged += 1
        if left := suspects[judged:]:
            rest = f"{answers.count(len(left), 'definition')}, from {workspace.name(left[0][0])} on"
            workspace.caveats.append(f"there was no time for {rest}: call again, or name a folder")
        return found

    async def _has_a_use(self, unseen: UnseenCallers, path: Path, entry: Entry, holders: Sequence[Path]) -> bool | None:
        """Whether a definition has an override, or a sure or possible use outside itself. None if the time ran out."""
        workspace, sheets, sheet = self._workspace, self._sheets, self._sheets[path]
        own = [each for each in self._files[path] if (each.holder, each.name) == (entry.holder, entry.name)]
        subject = unseen.subject(path, entry)
        subject.homes = [(path, each.at) for each in own]
        kinship = Kinship(workspace, sheets, subject, whole_family=False, hierarchy=unseen.hierarchy)
        for file in sorted(holders, key=lambda it: (it not in self._files, it.parent != path.parent)):
            spots = spots_of(entry.name, workspace.text(file))
            spots = [it for it in spots if file != path or not is_within(sheet.offset(it) or 0, own)]
            there = sheets[file]
            if any(prose.may_be_run(there, there.offset(it) or 0, entry.name) for it in spots):
                return True
            judge = Judge(workspace, sheets, subject, kinship)
            await judge.judge({file: spots}, {})
            if verdicts := set(judge.verdicts.values()) - {Verdict.NAMESAKE, Verdict.PROSE}:
                return None if NO_TIME in verdicts else True
            namesakes = (
                sheets[file].definitions_of(entry.name) if entry.holder and sheets[file].language.has_bases else ()
            )
            if any(unseen.is_structural((file, at)) for at in namesakes):
                return True
        return False
