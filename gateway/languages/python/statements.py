"""Python's imports. They are read by a pattern: parsing takes ten times as long, or half a minute for ten Djangos."""

import codecs
import re
from collections.abc import Iterator
from typing import Final

# The names are only looked at, so that the word in a string cannot swallow a statement below it.
_LIST: Final = rb"\((?>#.*+|[\w\s,\\\x80-\xff])*+|(?>\\\r?\n|[\w. \t,*\x80-\xff])*+"
_NAMES: Final = rb"\bimport\b(?=(?>[ \t]|\\\r?\n)*+(%b))" % _LIST
_ORIGIN: Final = rb"from\b((?:[\w. \t\x80-\xff]|\\\r?\n){1,300}?)"
_STATEMENT: Final = rb"[ \t\f]*+(?:lazy[ \t]++)?(?:%b)?%b" % (_ORIGIN, _NAMES)
# A comment line matches too, and so is passed over without copying the code.
_COMMENT: Final = rb"[ \t]*+#[^\r\n]*+"
_FIRST: Final = re.compile(rb"(?:%b)?(?:%b|%b|)" % (codecs.BOM_UTF8, _COMMENT, _STATEMENT))
_LATER: Final = re.compile(rb"[\n\r;:](?:(?<=\n)%b|%b)" % (_COMMENT, _STATEMENT))


def imports_in(data: bytes) -> Iterator[str]:
    """A file's imports: `a.b` for `import a.b`, and `a.b c d` for `from a.b import c, d`.

    A match too many does no harm.
    """
    first = _FIRST.match(data)
    assert first
    for origin, listed in filter(any, [first.groups(b""), *_LATER.findall(data, first.end())]):
        names = re.findall(r"[\w.]+|\*", re.sub(r"#.*|\s+(?=\.)|(?<=\.)\s+", "", listed.decode(errors="replace")))
        if module := re.sub(r"[\s\\]", "", origin.decode(errors="replace")):
            yield " ".join([module, *names])
        else:
            yield from names
