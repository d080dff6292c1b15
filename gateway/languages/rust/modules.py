"""Rust's files. Any may use any other, since cargo checks whole crates."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final

from gateway.syntax.facts import Facts
from gateway.syntax.modules import ANYTHING, Anything, Modules

_INCLUDE: Final = re.compile(r'\binclude(?:_str|_bytes)?!\s*+\(?\s*+(?:"([\w./ -]*+)")?')


class RustModules(Modules):
    embeds = True

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[Anything]:
        return [ANYTHING]

    @classmethod
    def embedded(cls, code: str) -> Iterable[tuple[int, str]]:
        return [(max(found.start(1), found.start()), found[1] or "") for found in _INCLUDE.finditer(code)]

    def declared_in(self, folder: Path) -> Iterable[Path]:
        return [folder.with_name(f"{folder.name}.rs")]
