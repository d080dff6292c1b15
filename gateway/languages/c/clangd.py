"""clangd. It is silent on a text that it has seen, even if a header has changed."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from gateway.languages.c.locator import IncludeLocator
from gateway.lsp.adapter import Adapter, Link, Report, Toolchain
from gateway.lsp.document import Document
from gateway.protocol.jsonrpc import Json
from gateway.runtime import home
from gateway.runtime.files import inside
from gateway.runtime.tree import Change

_SELDOM_INCLUDED: Final = re.compile(
    r"\.(md|rst|log|lock|ya?ml|toml|cmake|ninja|py|sh|rs|go|[jt]s|html|[oda]|so|dylib|gc(da|no)|sw[a-p])$|~$|^\."
)
# A C++ module unit, in which nothing may come before the `module` line.
_MODULE_UNIT: Final = re.compile(r"(?m)^(?:export\s+)?module\b")
_SETTINGS: Final = "clangd/config.yaml"
_NO_LIMIT: Final = b"\n---\nCompileFlags:\n  Add: [-ferror-limit=0]\n"
_CUT_SHORT: Final = "clangd stopped at its limit of errors in one file: add -ferror-limit=0 to CompileFlags in .clangd"


class Clangd(Adapter):
    versions_pushes = True
    # If a file is opened, changed and closed before clangd has begun with it, one of its workers hangs for good.
    reopens_unreported = True

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._includes: tuple[list[int], set[str]] = [], set()
        """The included files, cached for these versions of the open documents.

        After any other change, a document gets a new version to be checked.
        """

    @classmethod
    def toolchain(cls, root: Path, env: Mapping[str, str]) -> Toolchain:
        return Toolchain(marks=[root / "build/compile_commands.json", _users_settings(env)])

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        """Give clangd the user's settings, and after them one that lifts the compiler's limit of 20 errors in a file.

        Only a settings file can add a flag to the commands of a build. On macOS, no variable moves that file.
        """
        try:
            own = _users_settings(env)
            text = (own.read_bytes() if own.exists() else b"") + _NO_LIMIT
            path = Path(home.path(), "clangd", hashlib.sha256(text).hexdigest()[:16], _SETTINGS)
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text)
        except OSError:
            return {}
        return {"XDG_CONFIG_HOME": str(path.parents[1])}

    def changed(self, changes: Mapping[Path, Change]) -> None:
        """Outdate the reports if a changed file may be included.

        `#include` takes any name, even from a macro, and a wrong guess costs only one parse.
        """
        usual = any(not _SELDOM_INCLUDED.search(path.name) and not os.path.isdir(path) for path in changes)
        if usual or not self._included().isdisjoint(map(str, changes)):
            self.link.outdate()

    def _included(self) -> set[str]:
        """The project's files that the open ones include, directly or not."""
        documents, locator = self.link.documents(), IncludeLocator(self.link.root, self.link.env)
        if self._includes[0] != (versions := [document.version for document in documents]):
            found, queue = set[str](), [(str(each.path), each.text.string) for each in documents]
            for path, text in queue:
                for written in locator.imports(path, text.encode(errors="replace")):
                    new = set(locator.locate(os.path.dirname(path), written)) - found
                    found |= new
                    queue += ((each, locator.text(each)) for each in new if inside(Path(each), self.link.root))
            self._includes = versions, found
        return self._includes[1]

    async def diagnostics(self, document: Document) -> Report:
        """The report on a document, which is opened anew if anything has changed.

        After a plain change, clangd would first report what the old headers give, under the new version.
        """
        items = await self.link.pushed(self.link.reopened(document))
        return Report(items, _CUT_SHORT if any(each.get("code") == "fatal_too_many_errors" for each in items) else None)

    def preface(self, document: Document) -> str:
        """A declaration to put before the includes.

        Without it, clangd skips the bodies of functions, and so of templates, in the headers that a file starts with.
        """
        text = document.text.string
        instantiates = document.language_id in ("cpp", "cuda") and not document.path.suffix.lower().startswith(".h")
        return ";" if instantiates and "include" in text and not _MODULE_UNIT.search(text) else ""

    async def has_guessed(self, params: Json) -> bool:
        """Whether clangd has no hover here.

        In a macro, a template or behind a false `#if`, it finds a definition by spelling alone, which its hover does
        not.
        """
        return not await self.link.request("textDocument/hover", params)

    def trial_caveat(self, path: Path) -> str | None:
        is_header = path.suffix.lower().startswith(".h")
        return "clangd judges the files that include this one by its saved text" if is_header else None


def _users_settings(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config", _SETTINGS)
