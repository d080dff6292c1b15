"""Jupyter's notebooks: the Python in their code cells, and where in the JSON each character of it stands."""

import contextlib
import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from gateway.languages.python.modules import PythonModules
from gateway.syntax.facts import Facts
from gateway.syntax.modules import ANYTHING, Anything, Extract

_SOURCE: Final = re.compile(r'"source"\s*+:\s*+')
_BETWEEN: Final = re.compile(r'[\s,\[]*+"')
_CHARACTER: Final = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.S)
_OTHER_LANGUAGE: Final = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun|debug)\b)")
_MAGIC: Final = re.compile(r"(?m)^([ \t]*+(?:[\w, ]++=[ \t]*+)?)(?:[!?](?!=).*|%%?[a-z].*|[\w.]++\?\??[ \t]*+$)")
_TOLERATED: Final = (
    r"(?i)\b(?:await|async with|async for)\b.*(?:outside of|only within|only inside)"
    r"|\W(?:display|get_ipython)\W (?:used when|is) not defined|Expression value is unused"
)


class Notebooks(PythonModules):
    extracts = True

    @classmethod
    def imports(cls, data: bytes, read: Callable[[], Facts]) -> Iterable[str | Anything]:
        extract = cls.extracted(data.decode("utf-8-sig", "replace"))
        return super().imports(extract.code.encode(errors="replace"), read) if extract else [ANYTHING]

    @classmethod
    def extracted(cls, text: str) -> Extract | None:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            code, plain, origins = [], [], array("q")
            for source, at in _code_cells(text):
                for line in [source] if isinstance(source, str) else source:
                    opening = _BETWEEN.match(text, at)
                    assert opening is not None
                    at = json.JSONDecoder().raw_decode(text, opening.end() - 1)[1]
                    origins.extend(each.start() for each in _CHARACTER.finditer(text, opening.end(), at - 1))
                    code.append(line)
                code.append("\n")
                origins.append(at)
                plain.append(_without_magics("".join(source)) + "\n")
            return Extract("python", "".join(code), origins, "".join(plain), _TOLERATED)
        return None


def _without_magics(cell: str) -> str:
    """A cell's code as plain Python. What IPython hands to a shell or to a magic becomes a value of unknown type."""
    return re.sub(r"[^\r\n]", "", cell) if _OTHER_LANGUAGE.match(cell) else _MAGIC.sub(r"\1eval('')", cell)


def _code_cells(text: str) -> Iterator[tuple[str | list[str], int]]:
    """The source of each code cell, with its offset.

    An output may have a key `source` too, so the value is compared.
    """
    keys, decoder = _SOURCE.finditer(text), json.JSONDecoder()
    for cell in json.loads(text)["cells"]:
        at = next((key.end() for key in keys if decoder.raw_decode(text, key.end())[0] == cell["source"]), None)
        if at is None or not all(isinstance(line, str) for line in cell["source"]):
            raise ValueError
        if cell["cell_type"] == "code":
            yield cell["source"], at
