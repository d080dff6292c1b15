"""Renames, judged by the bytes that they leave.

Each old name stands nowhere but at one function's definition and uses. So the right result is known without a language
server: that word replaced in every source file, and no other byte changed. Two of the functions are the project's own.
Each other case has a library and a user of its own, added to the project.

The cold rename is the first call after a start. Before every other, the function's references are asked for, so that
no fault of a cold start is counted twice. The plain one is made back and forth, and timed.
"""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.contestant import Answer, Contestant, Symbol
from benchmarks.peers.results import RIGHT, Cell, duration

ROUNDS = 3
_BOM = "utf-8-sig"


class _Language(NamedTuple):
    cold: tuple[str, str]
    plain: tuple[str, str]
    """A function of the project, and its file."""
    path: str
    library: str
    """Its function is not on the first line, where a BOM would make the column that we ask about ambiguous."""
    user: str
    comment: str


_LANGUAGES = {
    "python": _Language(
        ("set_cell_size", "rich/cells.py"),
        ("pick_bool", "rich/_pick.py"),
        "rich/%s.py",
        "# A library.\ndef %(name)s(a: str) -> str:\n    return a\n",
        'from .%(library)s import %(name)s\n\npair = ("%(text)s", %(name)s("a"))\n',
        "# Edited.\n",
    ),
    "typescript": _Language(
        ("popScheduler", "src/internal/util/args.ts"),
        ("arrRemove", "src/internal/util/arrRemove.ts"),
        "src/internal/%s.ts",
        "// A library.\nexport function %(name)s(a: string) {\n  return a;\n}\n",
        "import { %(name)s } from './%(library)s';\n\nexport const pair = ['%(text)s', %(name)s('a')];\n",
        "// Edited.\n",
    ),
}


class _Case(NamedTuple):
    name: str
    text: str = "text"
    """What stands before a use, on its line."""
    form: tuple[str, str] | None = None
    """The user's encoding and line ending."""
    throughout: bool = False
    """The library has that form too, so that a setting for the whole project can say so."""
    edited: bool = False

    def files(self, language: _Language) -> dict[str, bytes]:
        """The library, then the user."""
        words = {"name": self.name, "library": f"{self.name}_library", "text": self.text}
        forms = (self.form if self.throughout else None, self.form)
        files = {}
        for part, text, form in zip(("library", "user"), (language.library, language.user), forms, strict=True):
            encoding, newline = form or ("utf-8", "\n")
            files[language.path % f"{self.name}_{part}"] = (text % words).replace("\n", newline).encode(encoding)
        return files


_CASES = {
    "Rename after a disk edit": _Case("case_edit", edited=True),
    "Rename after an emoji": _Case("case_emoji", text="😀"),
    "Rename, one file with CRLF": _Case("case_one_crlf", form=("utf-8", "\r\n")),
    "Rename, one file with a BOM": _Case("case_one_bom", form=(_BOM, "\n")),
    "Rename, all with CRLF": _Case("case_all_crlf", form=("utf-8", "\r\n"), throughout=True),
    "Rename, all with a BOM": _Case("case_all_bom", form=(_BOM, "\n"), throughout=True),
}


def files(language: str) -> dict[str, bytes]:
    return {file: data for case in _CASES.values() for file, data in case.files(_LANGUAGES[language]).items()}


def _sources(contestant: Contestant) -> dict[str, bytes]:
    paths = contestant.root.rglob(f"*{Path(contestant.setup.library).suffix}")
    return {str(path.relative_to(contestant.root)): path.read_bytes() for path in paths}


def _symbol(contestant: Contestant, name: str, file: str) -> Symbol:
    text = (contestant.root / file).read_text(_BOM)
    *above, start = re.split(rf"(?:(?<=def )|(?<=function )){name}\b", text)[0].split("\n")
    return Symbol(name, file, len(above) + 1, len(start) + 1)


def _rename(contestant: Contestant, name: str, file: str, new_name: str) -> Answer:
    """The answer's `failure` says how the files differ from the right result."""
    before = _sources(contestant)
    word = re.compile(rb"(?<!/)\b%b\b" % name.encode())  # After a slash it is a module's name.
    right = {path: word.sub(new_name.encode(), data) for path, data in before.items()}
    answer = contestant.attempt(contestant.rename, _symbol(contestant, name, file), new_name)
    after = _sources(contestant)
    wrong = [path for path in right if after.get(path) != right[path]]
    for path in wrong:
        logging.info("  %s is %.300r", path, "unchanged" if after.get(path) == before[path] else after.get(path))
    if not wrong:
        return answer
    if after == before:
        return answer._replace(failure=answer.failure or "changes nothing")
    if all(after.get(path) == before[path] for path in wrong):
        return answer._replace(failure="misses files")
    if all(after.get(path, b"").splitlines() == right[path].splitlines() for path in wrong):
        return answer._replace(failure="changes line ends")
    return answer._replace(failure="corrupts")


def _back_and_forth(contestant: Contestant, name: str, file: str) -> list[Answer]:
    contestant.attempt(contestant.references, _symbol(contestant, name, file))
    names = [name, f"{name}Anew"]
    answers: list[Answer] = []
    while len(answers) < ROUNDS and not any(answer.failure for answer in answers):
        answers.append(_rename(contestant, names[0], file, names[1]))
        names.reverse()
    return answers


def _case(contestant: Contestant, case: _Case) -> Answer:
    language = _LANGUAGES[contestant.setup.language]
    library, user = both = list(case.files(language))
    if case.form and case.throughout:
        contestant.attempt(contestant.expect, *case.form)
    contestant.attempt(contestant.written, both)
    contestant.attempt(contestant.references, _symbol(contestant, case.name, library))
    if case.edited:
        contestant.attempt(contestant.diagnostics, user)
        for path in (contestant.root / file for file in both):
            path.write_text(language.comment + path.read_text())
        contestant.attempt(contestant.written, both)
    return _rename(contestant, case.name, library, f"{case.name}_anew")


def _verdict(answer: Answer) -> Cell:
    return Cell(answer.failure) if answer.failure else RIGHT


def measure(contestant: Contestant) -> dict[str, Cell]:
    language = _LANGUAGES[contestant.setup.language]
    contestant.attempt(contestant.start)
    cells = {"Rename, cold": _verdict(_rename(contestant, *language.cold, "renamedCold"))}
    plain = _back_and_forth(contestant, *language.plain)
    cells |= {"Rename, plain": _verdict(plain[-1]), "Time of a plain rename": duration(plain)}
    return cells | {title: _verdict(_case(contestant, case)) for title, case in _CASES.items()}
