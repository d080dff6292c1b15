"""The languages that are known for one project, and which of them a file is in."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from gateway.syntax.language import Language

PLAIN_TEXT: Final = Language(name="plaintext", kind="data")
"""The language of a file that is known to have none."""


class Languages(Mapping[str, Language]):
    """By their ids. Of two that claim a file, the later has it; one that claims `*` has all that no other does."""

    def __init__(self, languages: Iterable[Language]) -> None:
        self._by_name = {language.name: language for language in languages}
        self.by_file = {key: language for language in self._by_name.values() for key in language.files}
        """From an extension with its dot, or a whole file name."""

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

    def of(self, file_name: str) -> Language:
        return self.claiming(file_name) or self.by_file.get("*", PLAIN_TEXT)

    def users(self, language: Language) -> list[Language]:
        """The languages whose files can import those of `language`, itself among them unless it is data."""
        names = [*([] if language.kind == "data" else [language.name]), *language.used_by]
        return [self[name] for name in dict.fromkeys(names) if name in self]
