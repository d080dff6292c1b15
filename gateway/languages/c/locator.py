"""Resolves C's includes: beside the file, in the folders that any of the project's flags name, or in the system's."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Final

from gateway.syntax.locator import Locator

# A macro's value counts too, since `#include` can take one.
_INCLUDE: Final = re.compile(rb'#[ \t]*+(?:include\w*+|import|define[ \t]++\w++)[ \t]*+["<]([^">\s]{1,300}+)[">]')
_FLAG: Final = re.compile(
    r'"directory"\s*+:\s*+"([^"]++)"|(?<![\w-])-(?:I|isystem|iquote|idirafter)[\s",=\\]*+([^\s",\\\]]++)'
)
_SETTINGS: Final = ("compile_flags.txt", ".clangd", "compile_commands.json", "build/compile_commands.json")


class IncludeLocator(Locator):
    @classmethod
    def imports(cls, name: str, data: bytes) -> Iterable[str]:
        return map(os.fsdecode, _INCLUDE.findall(data))

    def locate(self, folder: str, written: str) -> Iterable[str]:
        own = [os.path.normpath(os.path.join(start, written)) for start in (folder, *self._flagged)]
        system = [os.path.normpath(os.path.join(start, written)) for start in ("/usr/local/include", "/usr/include")]
        found = list(filter(self.exists, own + system))
        # A name without a dot is a header of the standard library, or a macro's value that names no file.
        return found or (own if "." in written and not folder.startswith("/usr/") else ())

    @cached_property
    def _flagged(self) -> list[str]:
        found: dict[str, None] = {}
        for name in _SETTINGS:
            start = str(self.root)
            for directory, folder in _FLAG.findall(self.text(f"{self.root}/{name}")):
                start = directory or start
                found[os.path.normpath(os.path.join(start, folder))] = None
        return list(found)
