"""What may use a definition though no code of the project names it: the language, a framework, a library, or the
projects that import this one. In doubt there is such a user.
"""

import re
from pathlib import Path

from gateway.api import Signature, Workspace
from gateway_lsp_bridge.editing import hidden_users
from gateway_lsp_bridge.symbols.overrides import DECLARATION, Hierarchy, Name
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.subjects import Scope, Subject, subject_of
from gateway_lsp_bridge.symbols.unnamed_uses import is_implicit
from gateway_lsp_bridge.usage import words
from gateway_lsp_bridge.usage.exports import Exports
from gateway_lsp_bridge.usage.inventory import Entry


def is_called_by_its_name(workspace: Workspace, path: Path, entry: Entry, held: words.Holders) -> bool:
    """Whether the language, a protocol, a test runner or a built name may call a definition.

    `held` has the holders of its name's pieces.
    """
    language = workspace.language(path)
    is_duck = entry.holder and language.duck_typed and re.fullmatch(language.duck_typed, entry.name)
    is_a_test = language.tests and re.fullmatch(language.tests, entry.name)  # A test file may inherit or import it.
    is_built = any(each in held for each in words.pieces(entry.name))
    return bool(is_duck or is_a_test) or is_implicit(language, entry.name) or is_built


class UnseenCallers:
    """Judges definitions during one call.

    `held` and `heirs` give, where known, the files that name a module or a type.
    """

    def __init__(
        self, workspace: Workspace, sheets: Sheets, held: words.Holders, exports: Exports, heirs: words.Holders
    ) -> None:
        self._workspace, self._sheets, self._held, self._exports = workspace, sheets, held, exports
        self.hierarchy = Hierarchy(workspace, sheets, heirs)

    def subject(self, path: Path, entry: Entry) -> Subject:
        subject = subject_of(self._sheets[path], entry.name, [(path, entry.at)], ())
        subject.scope = Scope.MEMBER if entry.holder else Scope.MODULE
        subject.is_callable = entry.kind != "variable"
        subject.qualifiers.add(entry.holder)
        return subject

    async def may_call(self, path: Path, entry: Entry) -> bool:
        """Whether code that is not the project's may call it while the project runs."""
        sheet = self._sheets[path]
        head = sheet.facts.head(entry.span[0], entry.at, self._floor(path, entry))
        is_a_test = any(
            kind.name == "DECORATOR" and re.search(r"\b(?:test|bench)\b", text) for kind, text in head.parts
        )
        if is_a_test or hidden_users.of_decorators(sheet.language, head, entry.name):
            return True
        subject = self.subject(path, entry)
        if entry.holder and await self._serves_a_library((path, entry.at), entry.name):
            return True
        return bool(await hidden_users.of_name(self._workspace, self._sheets, subject, hierarchy=self.hierarchy))

    async def is_handed_on(self, path: Path, entry: Entry) -> bool:
        """Whether its module is used as a value, of which any public name may then be taken."""
        holders = self._held.get(words.key(self._workspace.language(path).import_word(path)), ())
        return not entry.holder and await self._exports.taking_unseen(path, entry.name, holders) is not None

    async def is_offered(self, path: Path, entry: Entry) -> bool:
        """Whether other projects can use it: as an export of a library, or as a public member of one."""
        sheet, name = self._sheets[path], f"/{self._workspace.name(path)}"
        holders = sheet.around(entry.at)[-2:-1] if sheet.has_trait(entry.at, "open") else ()
        end = next((end for each in holders for _, end in each.names), entry.at + len(entry.name))
        line = sheet.text.string[max(end - 200, 0) : end].rpartition("\n")[2]
        if any(re.search(where, name) and re.search(what, line) for where, what in sheet.language.exported.items()):
            return True
        if not entry.holder:
            return self._is_exported((path, entry.at))
        if re.search(r"\bprivate\b|(?<![\w$])[_#][\w$]*\Z", line) or not (
            own := self.hierarchy.type_of((path, entry.at))
        ):
            return False
        return any(map(self._is_exported, await self.hierarchy.heirs(own)))

    def _is_exported(self, name: Name) -> bool:
        """Whether other projects can import a definition, or the namespace around it."""
        sheet = self._sheets[name[0]]
        names = (span for each in sheet.around(name[1])[:1] for span in each.names)
        return any(self._exports.has(name[0], sheet.text.string[start:end]) for start, end in names)

    def is_structural(self, name: Name) -> bool:
        """Whether a member is of an interface that a type can fit without naming it."""
        sheet = self._sheets[name[0]]
        kind = sheet.language.signatures_type
        found = kind(sheet.facts, sheet.language.read).at(name[1]) if kind and sheet.facts.is_sure() else None
        return isinstance(found, Signature) and found.is_structural

    def _floor(self, path: Path, entry: Entry) -> int:
        ends = (each.span[1] - 1 for each in self._sheets[path].facts.definitions if each.span[1] <= entry.span[0])
        return max(ends, default=0)

    async def _serves_a_library(self, member: Name, word: str) -> bool:
        """Whether a member's class or an heir of it derives from a library's, which may find methods by their names."""
        hierarchy, sheets = self.hierarchy, self._sheets
        if not sheets[member[0]].language.has_bases:
            return any(each != member for each in await hierarchy.asked(sheets[member[0]], DECLARATION, member[1]))
        own = hierarchy.type_of(member)
        for path, at in await hierarchy.relatives(own) if own and not word.startswith("_") else ():
            if self._workspace.is_dependency(path, member[0]):
                start, end = sheets[path].around(at)[-1].span
                inner = (each for each in sheets[path].facts.definitions if start < each.span[0] < end)
                if any(sheets[path].text.string[it[0]] != "_" for each in inner for it in each.names):
                    return True
        return False
