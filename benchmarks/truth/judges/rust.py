"""The judge of Rust: a use is a place where the name is an error, once only its definition is renamed.

rustc reports few errors at a time, so the places that it names get the new name too, and it is asked again.
"""

import re
import subprocess
from collections.abc import Iterator
from typing import Any

import tree_sitter
import tree_sitter_rust

from benchmarks.truth import batch
from benchmarks.truth.judges.judge import Judge
from benchmarks.truth.projects import grep, reset, tracked
from benchmarks.truth.symbols import Place, Symbol

_ROUNDS = 6
_HOLDERS = {"struct_item", "enum_item", "trait_item", "mod_item"}
_DEFINED = {"function_item", "function_signature_item", "const_item", "static_item", "type_item", "macro_definition"}
_DEFINED |= {"field_declaration", "enum_variant"} | _HOLDERS - {"mod_item"}


class Rust(Judge):
    def definitions(self) -> list[Symbol]:
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
        trees = ((path, parser.parse((self.root / path).read_bytes())) for path in tracked(self.root, "*.rs"))
        return [symbol for path, tree in trees for symbol in _defined(tree.root_node, path, "")]

    def unused(self) -> set[Symbol]:
        return {symbol for symbol in self.definitions() if len(grep(self.root, symbol.name, "-o")) == 1}

    def uses(self, symbol: Symbol) -> list[Place]:
        return sorted(Place(*row) for row in self.remembered(str(symbol), lambda: self._rejected(symbol)))

    def _rejected(self, symbol: Symbol) -> list[Place]:
        found, pending = list[Place](), [symbol.place]
        other = symbol.name[:-1] + ("Q" if symbol.name.isupper() else "q")  # Of the same length: no place moves.
        for _ in range(_ROUNDS):
            for path, line, column in pending:
                lines = (self.root / path).read_text().split("\n")
                lines[line - 1] = lines[line - 1][: column - 1] + other + lines[line - 1][column - 1 + len(other) :]
                (self.root / path).write_text("\n".join(lines))
            spans = (it for _, it in batch.rustc_errors(self.root) if _marked(it).rpartition("::")[2] == symbol.name)
            places = {Place(it["file_name"], it["line_end"], it["column_end"] - len(symbol.name)) for it in spans}
            if not (pending := sorted(places)):
                break
            found += pending
        reset(self.root)
        return found

    def failure(self) -> str:
        """The examples in its documentation count, since `cargo test` runs them."""
        if errors := batch.cargo(self.root).summary():
            return errors
        command = ["cargo", "test", "--doc", "--offline", "--quiet"]
        result = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        failed = re.findall(r"(?m)^(?:error.*|---- .*)", result.stdout + result.stderr)
        return "\n".join(failed[:3]) if result.returncode else ""


def _marked(span: dict[str, list[dict[str, Any]]]) -> str:
    return "".join(line["text"][line["highlight_start"] - 1 : line["highlight_end"] - 1] for line in span["text"])


def _defined(node: tree_sitter.Node, path: str, prefix: str) -> Iterator[Symbol]:
    """Not the members of a trait's implementation, whose names are the trait's."""
    for child in node.named_children:
        name, body = child.child_by_field_name("name"), child.child_by_field_name("body")
        word = name.text.decode() if name and name.text else ""
        if name and child.type in _DEFINED and word not in ("main", "_"):
            yield Symbol(prefix + word, Place(path, name.start_point.row + 1, name.start_point.column + 1))
        if body and child.type in _HOLDERS:
            yield from _defined(body, path, f"{prefix}{word}.")
        elif body and (owner := child.child_by_field_name("type")) and not child.child_by_field_name("trait"):
            yield from _defined(body, path, f"{prefix}{(owner.text or b'').decode().partition('<')[0]}.")
