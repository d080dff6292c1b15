"""The other names that symlinks give to a file."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


class Links:
    """The symlinks among some paths. They may lead to files or folders, or to what is gone."""

    def __init__(self, paths: Iterable[Path | str]) -> None:
        self._leading_to: defaultdict[Path, list[Path]] = defaultdict(list)
        for link in filter(os.path.islink, paths):
            self._leading_to[Path(os.path.realpath(link))].append(Path(link))

    def other_names(self, path: Path) -> list[Path]:
        above = (path, *path.parents) if self._leading_to else ()
        return [link / path.relative_to(real) for real in above for link in self._leading_to.get(real, ())]
