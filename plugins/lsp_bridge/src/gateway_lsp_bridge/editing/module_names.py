"""Where a module that moves is named by no relative path, and by no import that a server updates.

That is a dotted name or an aliased path in a string, an entry point, and any import in a file that has no server.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from gateway.api import Facts, Language, Range, Workspace
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.editing.relative_paths import Stray
from gateway_lsp_bridge.served import import_word, served_among
from gateway_lsp_bridge.symbols import examples
from gateway_lsp_bridge.symbols.places import admit_what_is_unread, places_of
from gateway_lsp_bridge.symbols.sheets import Sheet

_REACH: Final = 200
_DOTTED: Final = "a dotted name that may mean it"
_ONE_WORD_STRING: Final = re.compile(r"""(["'`])([\w./:@{}$~#-]++)\1""")
_IMPORTS: Final = re.compile(r"\b(?:import|use)\b")
_LEADS_ON: Final = re.compile(r"(?:\.|::)\w")
_ENTRY_POINT: Final = re.compile(r":[A-Za-z_]")
_STARTS_A_NAME: Final = re.compile(r"""(?:\A|[\s=.\["'`])\Z""")


class ModuleNames:
    """The places that name one moving file or folder. `moved` are the languages of its code; none for data."""

    def __init__(self, workspace: Workspace, old: Path, new: Path, moved: list[Language]) -> None:
        self._workspace, self._old, self._new, self._root = workspace, old, new, workspace.root_of(old)
        self._word, self._moved = import_word(workspace, old), moved
        self._modules = [language.modules_type(self._root) for language in moved]
        self._users = {user for language in moved for user in workspace.languages(self._root).users(language)}

    async def astray(self) -> list[Stray]:
        workspace, old, new = self._workspace, self._old, self._new
        await admit_what_is_unread(workspace, self._root, self._word, self._can_import_it)
        new_word = new.name if old.is_dir() else import_word(workspace, new)
        is_in_a_package = old.is_file() and workspace.language(old).imported_as == "folder"
        if is_in_a_package or (old.parent, self._word) == (new.parent, new_word):
            return []
        places = await places_of(workspace, self._root, self._word)
        served = set(served_among(workspace, places))
        # A file that stands for its folder is not named by its own name, so no other word can replace the old one.
        mended = new_word if old.parent == new.parent and {self._word, new_word}.isdisjoint([old.parent.name]) else None
        found, running = [], [it for it in self._moved if await examples.are_run(workspace, it, self._root)]
        for path in sorted(places, key=str):
            text, sheet = workspace.text(path), Sheet(workspace, path)
            reasons = dict(self._in_file(sheet, places[path], path in served))
            run = [spot for spot in places[path] if self._is_run(sheet, spot, running, is_named=spot in reasons)]
            for (line, character), reason in sorted((reasons | dict.fromkeys(run, examples.IN_AN_EXAMPLE)).items()):
                start = text.offset({"line": line, "character": character})
                span: Range = {"start": text.position(start), "end": text.position(start + len(self._word))}
                is_prose = (line, character) not in run and (sheet.language.is_prose or sheet.is_in_docstring(start))
                found.append(Stray(path, span, reason, mended, is_prose=is_prose))
        return found

    def _is_run(self, sheet: Sheet, spot: Spot, running: list[Language], *, is_named: bool) -> bool:
        """Whether a place may name the module in an example that the tests run."""
        if (at := sheet.offset(spot)) is None:
            return False
        code, end = sheet.text.string, at + len(self._word)
        languages = (each for each in running if examples.may_hold(each, sheet.language))
        if not any(examples.around(each, code, at) for each in languages):
            return False
        line = code[code.rfind("\n", 0, at) + 1 : end + _REACH].partition("\n")[0]
        return is_named or bool(_IMPORTS.search(line) or _LEADS_ON.match(code, end))

    def _can_import_it(self, path: Path) -> bool:
        language = self._workspace.language(path)
        return language in self._users if self._modules else language.kind != "data"

    def _in_file(self, sheet: Sheet, spots: list[Spot], is_served: bool) -> Iterator[tuple[Spot, str]]:
        offsets = {spot: at for spot in spots if (at := sheet.offset(spot)) is not None}
        offsets = {spot: at for spot, at in offsets.items() if sheet.mark(at) != Facts.COMMENT}
        # Without a server or a grammar to read its imports, any mention in code may be one.
        imports_it = self._modules and not is_served and self._can_import_it(sheet.file) and not sheet.language.imports
        imports_it = imports_it and (not sheet.facts.is_parsed or any(map(sheet.is_in_import, offsets.values())))
        for spot, at in offsets.items():
            if imports_it and sheet.mark(at) != Facts.STRING:
                yield spot, f"no server for {self._workspace.language(sheet.file).name}"
            elif not (is_served and self._modules and sheet.is_in_import(at)) and (reason := self._quoted(sheet, at)):
                yield spot, reason

    def _quoted(self, sheet: Sheet, at: int) -> str:
        """Why a word in a string may name what moves: it is in a path or a dotted name, or is a data file's name."""
        code, end, in_code = sheet.text.string, at + len(self._word), self._can_import_it(sheet.file)
        before, after = code[max(at - _REACH, 0) : at].rpartition("\n")[2], code[end : end + _REACH]
        if before.endswith("-") or after.startswith("-"):
            return ""
        if self._modules and not any(
            each.may_name(self._old, before, after, in_code=in_code) for each in self._modules
        ):
            return ""
        is_dotted = self._modules and re.search(rf"(?<![\w-]){re.escape(self._old.parent.name)}\\?\.\Z", before)
        if self._modules and not in_code:
            if _ENTRY_POINT.match(after) and _STARTS_A_NAME.search(before):
                return "an entry point"
            return _DOTTED if is_dotted else ""
        strings = _ONE_WORD_STRING.finditer(code, at - len(before), end + _REACH) if in_code else ()
        found = next((each for each in strings if each.start() < at < each.end()), None)
        is_interpolated = found and sheet.mark(found.start()) == Facts.STRING and sheet.mark(at) != Facts.STRING
        string = found[2] if found and not is_interpolated else ""
        is_name = string and not string.startswith(("./", "../")) and (string != self._word or not self._modules)
        if is_name:
            return "a string that may name it"
        return _DOTTED if is_dotted and sheet.mark(at) == Facts.STRING else ""
