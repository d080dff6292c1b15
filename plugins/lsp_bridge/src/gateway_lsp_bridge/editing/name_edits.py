"""The edits that give a name's places a new one: the server's where it has them, and ours for those that it lacks."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

from gateway.api import Text, Workspace, joined, path_to_uri, uri_to_path
from gateway_lsp_bridge.answers import Spot
from gateway_lsp_bridge.symbols.outline import order, word_pattern
from gateway_lsp_bridge.symbols.sheets import Sheet, Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject
from gateway_lsp_bridge.symbols.verdicts import Place

Json = dict[str, Any]

_KEY_AND_VALUE: Final = re.compile(r"(?P<key>[\w$-]++)(?:: (?P<value>[\w$]++))?")
_SHORTHANDS: Final = {"quoted": '%s="%s"', "directive": "%s={%s}", "braced": "%s={%s"}


class NameEdits:
    def __init__(self, workspace: Workspace, subject: Subject, new: str) -> None:
        self._workspace, self._subject, self._new = workspace, subject, new
        self.by_file: defaultdict[Path, dict[Spot, Json]] = defaultdict(dict)
        """Each `TextEdit`, by its start."""
        self.structure: list[Json] = []
        """The files that move with the name, and the edits that the server makes to them afterwards."""
        self.texts: dict[Path, Text] = {}
        self._wide: defaultdict[Path, list[tuple[Spot, Spot]]] = defaultdict(list)
        """The ranges of those edits that replace more than the name."""
        self._keeps_a_key = False
        """The server has left the old name as the key of a shorthand, so what reads that key must keep it too."""

    def take(self, edit: Json, texts: dict[Path, Text]) -> None:
        """Add a server's `WorkspaceEdit`, which was computed for `texts`."""
        old, new = self._subject.word, self._new
        self.texts |= texts
        for change in joined(edit)["documentChanges"]:
            path = uri_to_path(change["textDocument"]["uri"]) if "edits" in change else None
            if path is None or path not in texts:
                self.structure += [] if change in self.structure else [change]
            else:
                for each in change["edits"]:
                    # An export under the old name would spare the importers, which are uses like any other.
                    text = new if re.fullmatch(rf"{re.escape(new)}\s+as\s+{re.escape(old)}", each["newText"]) else None
                    start, end = order(each["range"]["start"]), order(each["range"]["end"])
                    self._wide[path] += [] if end == (start[0], start[1] + len(old)) else [(start, end)]
                    self._keeps_a_key |= each["newText"].startswith(f"{old}:")
                    self.by_file[path].setdefault(start, each | {"newText": text or each["newText"]})

    def has(self, place: Place) -> bool:
        """Whether an edit is there. A file that the server edits only after its move is left to the server."""
        edits, spot = self.by_file[place[0]], place[1]
        if not edits:
            return place[0] in self.texts and any("edits" in each for each in self.structure)
        return spot in edits or any(start <= spot < end for start, end in self._wide[place[0]])

    def add(self, places: Iterable[Place]) -> None:
        """Rename places that hold the old name, unless an edit is there already."""
        sheets = Sheets(self._workspace)
        for path, spot in places:
            if self.has((path, spot)):
                continue
            text = self.texts.setdefault(path, self._workspace.text(path))
            at = text.offset({"line": spot[0], "character": spot[1]})
            if new := self._text_for(sheets[path], spot):
                span = {"start": text.position(at), "end": text.position(at + len(self._subject.word))}
                self.by_file[path][spot] = {"range": span, "newText": new}

    def spell_out_shorthands(self) -> None:
        """In a component, one word may name both a property and the variable that is given for it.

        It is the variable that is renamed if the file has an edit outside the names of attributes.
        """
        for path in [
            each for each, edits in self.by_file.items() if edits and self._workspace.language(each).is_markup
        ]:
            sheet, edits = Sheet(self._workspace, path), self.by_file[path]
            roles = {spot: sheet.role(sheet.offset(spot) or 0) for spot in edits}
            for spot, role in roles.items():
                if role not in _SHORTHANDS or not (given := _KEY_AND_VALUE.fullmatch(edits[spot]["newText"])):
                    continue
                span = edits.pop(spot)["range"]
                start, end = sheet.text.offset(span["start"]), sheet.text.offset(span["end"])
                if given["value"]:  # The server has taken it for an object's shorthand.
                    names = given["key"], given["value"]
                elif None in roles.values():
                    names = sheet.text.string[start:end], self._new
                else:
                    names = given["key"], self._subject.word
                span = span | {"start": sheet.text.position(start - (role == "braced"))}
                edits[order(span["start"])] = {"range": span, "newText": _SHORTHANDS[role] % names}

    def edit(self, paths: Iterable[Path]) -> Json:
        """The `WorkspaceEdit` for some of the files."""
        changes = {path_to_uri(path): list(self.by_file[path].values()) for path in paths if self.by_file[path]}
        return joined({"changes": changes})

    def new_spots(self, path: Path) -> set[Spot]:
        """Where the new name will stand in a file, because of these edits. None of them changes a line's number."""
        found, line, shift = set(), -1, 0
        for start, each in sorted(self.by_file[path].items()):
            shift, line, end = shift if start[0] == line else 0, start[0], order(each["range"]["end"])
            added = Text(each["newText"])
            words = word_pattern(self._new).finditer(added.string)
            found |= {(line, start[1] + shift + added.position(word.start())["character"]) for word in words}
            shift += added.position(len(added.string))["character"] - (end[1] - start[1])
        return found

    def _text_for(self, sheet: Sheet, spot: Spot) -> str | None:
        """The new text of one place. A shorthand names a member and a variable, and only one of them is renamed."""
        old, new, at = self._subject.word, self._new, sheet.offset(spot)
        if at is None or not sheet.holds(old, at):  # A server also lists the uses of an alias.
            return None
        role = sheet.role(at)
        if self._subject.scope is Scope.MEMBER:
            return f"{new}: {old}" if role in ("packed", "unpacked") else new
        if self._keeps_a_key and (sheet.is_member(at) or role in ("unpacked", "member")):
            return None
        return f"{old}: {new}" if role == "packed" else new
