"""What the servers that run a TypeScript compiler share: finding a project, and knowing when a report misleads."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final

from gateway.languages.typescript import packages, siblings, tsconfig
from gateway.lsp.adapter import Adapter, Link, Report
from gateway.lsp.document import Document
from gateway.protocol.jsonrpc import Json
from gateway.runtime.tree import Change

# The error codes for an unknown option, a wrong value, missing `types` and a missing base. With any of these, the check
# is not the one that the project meant.
BROKEN_SETTINGS: Final = (5023, 5025, 5024, 6046, 2688, 5083, 6053)
_LAST_SYNTAX_ERROR: Final = 1999
_SUGGESTING: Final[Mapping[object, int]] = {2552: 2304, 2833: 2503}
_INFORMATION: Final = 3


class CompilerServer(Adapter):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.siblings = siblings.Siblings(link.env)
        self._left_out: dict[Path, bool] = {}
        self._doubts: dict[Path, str | None] = {}

    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        return packages.holder(folders)

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        return siblings.prepare(root)

    @classmethod
    def extended(cls, name: str, folder: Path) -> Iterable[Path]:
        return tsconfig.meanings(name, folder)

    @classmethod
    def symbol_name(cls, label: str) -> tuple[str, bool]:
        """The name in a label.

        The server names a callback after the function that gets it: `describe("cart") callback`.
        """
        return super().symbol_name(label)[0], not label.endswith(") callback")

    @classmethod
    def steady(cls, item: Json) -> Json:
        """A diagnostic without its suggested name.

        The compiler suggests names only for the first ten that it misses, so a new error can change an old one.
        """
        if (plain := _SUGGESTING.get(item.get("code"))) is None:
            return item
        return item | {"code": plain, "message": item["message"].partition(" Did you mean")[0]}

    @property
    def version(self) -> str:
        """The version of the compiler that the server runs; empty if that is surely the project's own."""
        return ""

    def needs_restart(self, changes: Mapping[Path, Change]) -> bool:
        return self.siblings.is_outdated(changes)

    def changed(self, changes: Mapping[Path, Change]) -> None:
        self.siblings.changed(changes)

    async def diagnostics(self, document: Document) -> Report:
        return self.report(document, await self.link.diagnostics(document))

    def report(
        self, document: Document, items: list[Json], fault: str | None = None, *, is_loose: bool = False
    ) -> Report:
        """The report for some diagnostics.

        `is_loose` says that no settings include the file, so the server has made some up.
        """
        if is_loose and (settings := tsconfig.nearest(document.path, self.link.root)):
            items = [item if _is_about_syntax(item) else _as_a_guess(item) for item in items]
            return Report(items, skipped=f"which {settings.name} leaves out")
        if (folder := document.path.parent) not in self._left_out:
            owner = packages.holder((tsconfig.nearest(document.path, self.link.root) or document.path).parents)
            self._left_out[folder] = owner is not None and packages.is_left_out(owner)
        if self._left_out[folder]:  # A template has placeholders, so even its syntax is not held against it.
            return Report(list(map(_as_a_guess, items)), skipped="whose package is no member of the workspace")
        package = packages.holder(document.path.parents)
        if folder not in self._doubts:
            self._doubts[folder] = self._other_compiler(folder) or self._missing_base(document.path)
        gaps = [fault or self._doubts[folder], self.siblings.gap(package, document.text.string) if package else None]
        return Report(items, "; ".join(filter(None, gaps)) or None)

    def _missing_base(self, path: Path) -> str | None:
        """A message if a file's tsconfig.json extends a missing file.

        Servers report that only as they load a project, if at all.
        """
        if (settings := tsconfig.nearest(path, self.link.root)) and (missing := tsconfig.read(settings).missing):
            return f"{settings} does not apply in full: {missing[0]}, which it extends, is missing"
        return None

    def _other_compiler(self, folder: Path) -> str | None:
        if not self.version:
            return None
        if is_denos(folder):
            return f"this is a Deno project, but TypeScript {self.version} judged it: install deno"
        if compiler := packages.compiler(folder):
            own = {packages.version(each) for each in (compiler, packages.installed(folder, "typescript"))}
            return (
                None if self.version in own else f"the project has TypeScript {max(own)}, but {self.version} judged it"
            )
        if (wanted := packages.declared(folder, "typescript")) and "GATEWAY_PLUG_AND_PLAY" not in self.link.env:
            return f"the project's TypeScript {wanted} is not installed, so {self.version} judged it: install it"
        return None


class NodeServer(CompilerServer):
    """A server that runs in Node, where `preload.cjs` can reach it."""

    @classmethod
    def prepare(cls, root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
        preload = json.dumps(str(Path(__file__).with_name("preload.cjs")), ensure_ascii=False)
        return {**super().prepare(root, env), "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --require {preload}"}


class Deno(Adapter):
    @classmethod
    def project(cls, folders: Sequence[Path], env: Mapping[str, str]) -> Path | None:
        """The outermost folder with a deno.json, which may be a workspace. The server tells its members apart."""
        return next((folder for folder in reversed(folders) if any(folder.glob("deno.json*"))), None)

    @classmethod
    def wanted(cls, folder: Path) -> bool:
        return is_denos(folder)

    symbol_name = CompilerServer.symbol_name


def is_denos(folder: Path) -> bool:
    """Whether a folder is a Deno project.

    One with a tsconfig.json beside its deno.json is only published for Deno too.
    """
    found = tsconfig.nearest(folder / "_", Path("/"), (*tsconfig.NAMES, "deno.json", "deno.jsonc"))
    return found is not None and found.stem == "deno"


def _is_about_syntax(item: Json) -> bool:
    return (code := str(item.get("code"))).isdecimal() and int(code) <= _LAST_SYNTAX_ERROR


def _as_a_guess(item: Json) -> Json:
    return item | {"severity": max(item.get("severity") or 1, _INFORMATION)}
