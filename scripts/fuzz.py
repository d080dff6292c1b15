"""`make fuzz`: atheris on the parsers that we wrote. The first byte picks one; only its own refusal may be raised."""

import contextlib
import io
import re
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gateway", "gateway_conformance", "gateway_lsp_bridge"]):
    from gateway.languages.catalogue import catalogue
    from gateway.languages.python import moves
    from gateway.mcp import templates
    from gateway.protocol import jsonrpc
    from gateway.protocol.errors import GatewayError
    from gateway.protocol.framing import HeaderFraming, LineFraming
    from gateway.protocol.globs import glob_matches
    from gateway.protocol.positions import Text
    from gateway.protocol.uris import path_to_uri, uri_to_path
    from gateway_conformance.traces import frames, traces
    from gateway_lsp_bridge.editing import indentation


def framing(data: bytes) -> None:
    """However the bytes are cut, the same frames come out."""
    for kind in (LineFraming, HeaderFraming):
        whole, pieces = kind(limit=200), kind(limit=200)
        at_once = [each for each in whole.feed(data) if isinstance(each, bytes)]
        cut = [data[at : at + 3] for at in range(0, len(data), 3)]
        assert [each for piece in cut for each in pieces.feed(piece) if isinstance(each, bytes)] == at_once


def message(data: bytes) -> None:
    decoded = jsonrpc.decode(data)
    jsonrpc.dump([jsonrpc.load(decoded.params), decoded.method])


def names(data: bytes) -> None:
    one, _, other = data.decode(errors="replace").partition(" ")
    if path := uri_to_path(one):
        assert uri_to_path(path_to_uri(path)) == path
    glob_matches(one[:40], other[:40])
    templates.match("a://{+path}{?line}", one)


def source(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert "".join(Text(text).lines) == text
    assert [Text(text).line(at) for at in range(Text(text).line_count)] == re.split("\r\n?|\n", text)
    root = Path("/no/project")
    for name in ("typescript", "cpp", "rust", "go", "python", "shellscript", "lua"):
        language = catalogue().languages[name]
        for facts in (language.read(text), language.read(text, parse=False)):
            assert len(facts.mask) == len(text)
            assert all(0 <= each.span[0] <= each.span[1] <= len(text) for each in facts.definitions)
            facts.head(len(text) // 2)
            for entry in language.modules_type.imports(data, lambda facts=facts: facts):
                if isinstance(entry, str):
                    language.modules_type(root).keys_sought(root / "a/b", entry)
    if text.strip():
        indentation.fitted(indentation.lines_of(text), "\t", (), tabs=True, has_braces=True)
    moves.after_move({root / "a/b.py": Text(text)}, root / "a/b.py", root / "c.py", root)


def traffic(data: bytes) -> None:
    for piece in frames.Splitter().feed(data):
        if isinstance(piece, bytes):
            frames.parse(piece)
    traces.check(traces.Trace(io.BytesIO(b'{"t":0,"from":"client","message":' + data), "fuzz"))


PARSERS = [framing, message, names, source, traffic]
SEEDS = [
    b"Content-Length: 2\r\n\r\n{}\n",
    rb'{"jsonrpc":"2.0","id":1,"method":"a","params":{"b":["\ud83d"]}}',
    b"file:///a%20b/**/*.{c,[h]} a/b.c",
    b'from . import a as b\nfrom ..c import (d,\n e)\nimport a.b\n@x(\n)\ndef f():\n  """\n  """',
    b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}}\n{"t":1,"event":"signal","code":9}',
]


def run(data: bytes) -> None:
    with contextlib.suppress(GatewayError):
        if data:
            PARSERS[data[0] % len(PARSERS)](data[1:])


if __name__ == "__main__":
    for number, seed in enumerate(SEEDS):
        Path(sys.argv[1], f"seed{number}").write_bytes(bytes([number]) + seed)
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
