"""The languages that are known for one project, and which of them a file is in."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

from gateway.syntax.language import Language

PLAIN_TEXT: Final = Language(name="plaintext", kind="data")
"""The language of a file that is known to have none."""
_INTERPRETER: Final = re.compile(r"[a-z]+(?=[\d.]*+(?!\S))")


class Languages(Mapping[str, Language]):
    """The languages by their ids.

    If two claim a file, the later one gets it. One that claims `*` gets all files that no other claims.
    """

    def __init__(self, languages: Iterable[Language], first_line: Callable[[Path], str]) -> None:
        self._first_line = first_line
        self._by_name = {language.name: language for language in languages}
        self.by_file = {key: language for language in self._by_name.values() for key in language.files}
        """The language for each extension, with its dot, and for each whole file name."""
        self._extensions = {name: each.files[0] for each in self.values() if each.files for name in each.interpreters}

    def __getitem__(self, name: str) -> Language:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def claiming(self, file_name: str) -> Language | None:
        """The language that names a file or its extension."""
        by_file, extension = self.by_file, file_name[max(file_name.rfind("."), 0) :]
        return by_file.get(file_name) or by_file.get(extension) or by_file.get(extension.lower())

    def name_of(self, path: Path) -> str:
        """A file's name; for a script, with the extension that its `#!` line stands for."""
        if "." in (name := path.name) or name in self.by_file or not (line := self._first_line(path)).startswith("#!"):
            return name
        programs = (_INTERPRETER.match(word.rpartition("/")[2]) for word in line[2:].split())
        return name + next((self._extensions[each[0]] for each in programs if each and each[0] in self._extensions), "")

    def of(self, file: Path | str) -> Language:
        """The language of a file. If only a name is given, a script's `#!` line cannot be read."""
        name = file if isinstance(file, str) else self.name_of(file)
        return self.claiming(name) or self.by_file.get("*", PLAIN_TEXT)

    def users(self, language: Language) -> list[Language]:
        """The languages whose files can import those of `language`, itself among them unless it is data."""
        names = [*([] if language.kind == "data" else [language.name]), *language.used_by]
        return [self[name] for name in dict.fromkeys(names) if name in self]
