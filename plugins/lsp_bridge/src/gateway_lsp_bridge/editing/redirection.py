"""Points a definition's users to its new file. For a use that cannot be rewritten, the old file re-exports it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from gateway.api import Facts, GatewayError, Imported
from gateway_lsp_bridge.editing.bindings import Bindings
from gateway_lsp_bridge.editing.module_readers import Readers
from gateway_lsp_bridge.editing.relocation import Relocation
from gateway_lsp_bridge.symbols.verdicts import Place


class Redirection:
    """The edits of one move's users."""

    def __init__(self, move: Relocation, readers: Readers) -> None:
        self._move, self._files, self._readers = move, move.files, readers
        self.left: list[Path] = []
        """The users that still take it from the old file."""

    def rewrite_paths(self, places: Sequence[Place], spared_files: Collection[Path]) -> None:
        """Before all other edits: have the dotted paths among some possible uses name the new file."""
        move, splices = self._move, defaultdict(list)
        old, new = map(self._as_module, (move.source, move.target))
        for place in places:
            path, dotted, file = place[0], self._readers.path_before(place), self._files.before(place[0])
            words = tuple(dotted[1].split(".")) if dotted else ()
            is_text = dotted and (file is None or file.namespace.facts.mask[dotted.end()] == Facts.STRING)
            is_free = is_text and path not in (move.source, move.target, *spared_files)
            top = old.parents[len(words) - 1] if is_free and old.parts[-len(words) :] == words else None
            if dotted and top and new.is_relative_to(top):
                splices[path].append((*dotted.span(1), ".".join(new.relative_to(top).parts)))
            else:
                self.left.append(path)
        for path, own in splices.items():
            self._files.edit(path, own)

    def carry_out(self, users: Collection[Path]) -> None:
        """Rewrite the imports in `users`, the files that use the definition. Call it after the definition has moved."""
        move, readers, source = self._move, self._readers, self._files.before(self._move.source)
        assert source
        word = re.escape(readers.word)
        may_take = re.compile(rf"\*.*\b{word}\b|\b{word}\b.*\*|\b{re.escape(move.exported_as)}\b")
        for path in dict.fromkeys([*readers.paths, *sorted(users)]) if move.exported_as else ():
            if path == move.source or not (path in users or may_take.search(readers.code(path))):
                continue
            if self._files.before(path) is None:
                self.left += [path] if path in users and path in readers.paths else []
            elif not self._redirect(path, source, is_user=path in users):
                self.left.append(path)
        if self.left or move.exported_as in source.namespace.published:
            move.keep_export()
        move.drop_unused_imports(move.source, [it for it in move.needs if source.serving([it]) and readers.take(it)])

    def _as_module(self, path: Path) -> Path:
        return path.parent if path.stem in self._files.language.folder_files else path.with_suffix("")

    def _redirect(self, path: Path, source: Bindings, *, is_user: bool) -> bool:
        """Point one file to the new module. Returns False if it may still take the name from the old one."""
        move, files, word = self._move, self._files, self._readers.word
        name, is_done = move.exported_as, True
        for each in [it for it in files[path].namespace.imports if it.module == move.source]:
            if each.member == name and files.export(move.target, move.name) == name:
                self._replace(path, each)
            elif each.member == "*" and path != move.target:
                self._supplement(path, each, source)
            elif not each.member and each.binds and not each.is_nested:
                is_done &= self._requalify(path, each)
            elif not each.member:
                is_done &= not (is_user or each.is_export)
        namespace = files[path].namespace
        is_unresolved = any(isinstance(it.module, str) and word in it.module for it in namespace.imports)
        is_qualified = re.search(rf"\b{re.escape(word)}\.{re.escape(name)}\b", namespace.facts.mask)
        return is_done and not (is_user and (is_qualified or is_unresolved))

    def _replace(self, path: Path, old: Imported) -> None:
        move = self._move
        if path != move.target:
            kept = {field: getattr(old, field) for field in ("local", "is_type", "is_export", "binds", "written")}
            self._files.add(path, move.new_import(**kept), instead_of=old)
        elif old.local != move.name:
            raise GatewayError(f"{path.name} knows {move.name} as {old.local}")
        self._files.drop(path, old)

    def _supplement(self, path: Path, wildcard: Imported, source: Bindings) -> None:
        """Import by its name what a wildcard no longer brings, if the file uses that or passes it on."""
        move, file, name = self._move, self._files[path], self._move.exported_as
        is_lost = source.namespace.passes_on(name) and name not in source.namespace.published
        takes_all = any(it.module == move.target and it.binds == wildcard.binds for it in file.wildcards)
        if not is_lost or file.exports(name) or (takes_all and self._files[move.target].namespace.passes_on(name)):
            return
        is_export = wildcard.is_export or "*" in file.namespace.published
        if is_export or file.mentions_of(name):
            is_type = wildcard.is_type or (move.is_type and not wildcard.binds)
            new = move.new_import(is_type=is_type, is_export=is_export, binds=wildcard.binds, written=wildcard.written)
            self._files.add(path, new, instead_of=wildcard)

    def _requalify(self, path: Path, module: Imported) -> bool:
        """Turn `old.name` into `new.name`. False if the file does more with the module than take its members."""
        move, file = self._move, self._files[path]
        words, old = module.local.split("."), f"{module.local}.{move.exported_as}"
        mentions = [each for each in file.mentions_of(words[0]) if list(each.names[: len(words)]) == words]
        places = [each.at for each in mentions if list(each.names[len(words) :][:1]) == [move.exported_as]]
        is_whole = all(len(each.names) > len(words) for each in mentions) and not module.is_export
        if not places:
            return is_whole
        if not all(file.namespace.facts.code.startswith(old, at) for at in places):
            return False
        whole = (it for it in file.namespace.imports if it.module == move.target and not it.member)
        known = next((it.local for it in whole if it.local and not (it.is_nested or it.is_type)), "")
        if not (qualifier := known or self._free_word(file)) and path != move.target:
            return False
        new = move.name if path == move.target else f"{qualifier}.{self._files.export(move.target, move.name)}"
        self._files.edit(path, [(at, at + len(old), new) for at in places])
        if not (known or path == move.target):
            imported = Imported(module=move.target, local=qualifier, is_type=module.is_type, written=module.written)
            self._files.add(path, imported, instead_of=module)
        move.drop_unused_imports(path)
        return is_whole

    def _free_word(self, file: Bindings) -> str:
        """The new file's name, for a file to import it by; empty if that is no name, or is taken there."""
        language = self._files.language
        word = re.sub(r"\W+(\w)", lambda it: it[1].upper(), language.import_word(self._move.target))
        return (
            word if language.is_name(word) and not re.search(rf"(?<![\w.]){word}\b", file.namespace.facts.mask) else ""
        )
