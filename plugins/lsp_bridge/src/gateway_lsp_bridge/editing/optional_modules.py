"""Whether a move would make the program always load a module that it now loads only on demand.

Such a module may need another platform, or a library that is optional. A module that nothing imports counts too if it
needs a library that is not installed, as a plugin does that only its host loads.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gateway_lsp_bridge.editing.relocation import Relocation


class OptionalModules:
    """For one move.

    `importers` has, for the old and for the new file, the files that may import it. `failing` has the lines of the old
    file that have an error.
    """

    def __init__(self, move: Relocation, importers: Mapping[Path, Sequence[Path]], failing: Collection[int]) -> None:
        self._move, self._files = move, move.files
        exists = bool((there := move.files.before(move.target)) and there.namespace.statements)
        was, will_be = (exists and self._is_on_demand(path, importers[path]) for path in (move.source, move.target))
        self._leaves_one, self._enters_one = was and not will_be, will_be and not was
        self._missing: set[Path | str] = set()
        if was is None and (old := move.files.before(move.source)):
            text = move.files.text(move.source)
            self._missing = {it.module for it in old.namespace.imports if text.position(it.span[0])["line"] in failing}

    def gained(self) -> list[Path | str]:
        """The modules that an optional old file loaded, and that now load with the new file for the first time."""
        if not (self._leaves_one or self._missing):
            return []
        loaded = self._loaded_before(self._move.target)
        imports = self._files[self._move.target].namespace.imports
        new = dict.fromkeys(each.module for each in imports if each.is_eager and each.module not in loaded)
        return [each for each in new if self._leaves_one or each in self._missing]

    def loads_the_new_file(self) -> bool:
        """Whether the new file is optional, and the edits so far would have it loaded with another."""
        edited = filter(None, map(self._files.after, self._files.edited)) if self._enters_one else ()
        return any(it.module == self._move.target and it.is_eager for each in edited for it in each.namespace.imports)

    def _is_on_demand(self, module: Path, importers: Sequence[Path]) -> bool | None:
        """Whether every import of a module is nested. None if nothing imports it."""
        files = filter(None, map(self._files.before, importers))
        found = (it for each in files for it in each.namespace.imports if it.module == module and not it.is_type)
        first = next(found, None)
        return None if first is None else first.is_nested and all(each.is_nested for each in found)

    def _loaded_before(self, module: Path) -> set[Path | str]:
        """All that an import of a module surely loaded before the move."""
        reached: list[Path | str] = [module]
        for each in reached:
            if isinstance(each, Path) and (file := self._files.before(each)):
                imported = (it.module for it in file.namespace.imports if it.is_eager and file.loads(it))
                reached += {*file.namespace.loaded_with(each), *imported}.difference(reached)
        return set(reached)
