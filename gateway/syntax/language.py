"""A language: all that the gateway knows of it without a server. Every default is the safe one."""

import functools
import pkgutil
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from gateway.protocol.errors import GatewayError
from gateway.syntax import lexer
from gateway.syntax.facts import Facts
from gateway.syntax.grammar import Grammar, captures
from gateway.syntax.head import Heads
from gateway.syntax.lexer import Comments, Lexed, LexedMarkup, Strings
from gateway.syntax.modules import Modules
from gateway.syntax.namespace import Namespace
from gateway.syntax.parser import Parsed
from gateway.syntax.signatures import Signatures

T = TypeVar("T")


class Language(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """A language, as the catalogue, a plugin or the configuration describes it. See docs/language-keys.md."""

    name: str
    """LSP's language id."""
    like: str = ""
    """A language from which it takes each key that it does not give, but no files, servers or editors."""
    files: Sequence[str] = ()
    """Extensions with their dot, and whole file names."""
    interpreters: Sequence[str] = ()
    """The programs that the `#!` line of a file without an extension names, without their version."""
    kind: Literal["code", "fragment", "data"] = "code"
    """A `fragment` is code that is checked only as a part of the files that include it. `data` defines no names for
    code. Neither needs a server to be called clean."""
    is_prose: bool = False
    """Whether its files are text for people. A path or a module's name in them then does not stop a move."""
    servers: Sequence[str] = ()
    """The names of its servers, in order of preference."""
    incidental: bool = False
    """Whether its server is optional: most projects have a few such files, and do well without it."""
    used_by: Sequence[str] = ()
    """The other languages that can import its files and use its names."""
    lock_files: Sequence[str] = ()
    """Globs for the names of the files that pin its dependencies."""
    editors: Mapping[str, str] = {}
    """Its name in `neovim` and `helix`, and its modes in `emacs`, where they differ from the usual. Empty for none."""

    grammar: Grammar | None = None
    comments: Comments = Comments()
    strings: Strings = Strings()
    is_markup: bool = False
    """Whether its files are HTML with scripts, directives and expressions in braces.

    `comments` and `strings` apply within those.
    """
    scripts_in: str = ""
    """For markup, the language whose grammar reads its scripts."""
    heads: Heads = Heads()
    imports: str = ""
    """A pattern for an import, used if there is no grammar.

    Its group `path` is what is imported, if that can be read.
    """
    defines: str = ""
    """A pattern for a definition of `NAME`, used if there is no server and no grammar.

    By default any mention may be one.
    """
    templates: str = ""
    """A pattern for a piece of its data, or of its strings, that is code, such as `{{ cart.total }}`."""
    examples: str = ""
    """A pattern for an example in a comment, a string or a document. The tests run what its group `code` holds.

    A group `output` may hold what they expect it to print.
    """
    example_margin: str = ""
    """A pattern for the line break and the prompt or comment mark before a line of an example's code.

    With it, a server is asked what the names in examples mean.
    """
    example_runners: Sequence[str] = ()
    """The tools that run examples, if the tests do so only in a project that names one."""

    modules: Any = Modules
    """A subclass of `Modules`, or its name as `module:Class`."""
    signatures: Any = None
    """A subclass of `Signatures`, or its name. With one, its functions' parameters can be changed."""
    namespace: Any = None
    """A subclass of `Namespace`, or its name. With one, its definitions can be moved between files."""
    imported_as: Literal["stem", "name", "folder"] = "stem"
    """The word of a file's path that an import of it holds."""
    folder_files: Sequence[str] = ()
    """The stems of files that are imported by the name of their folder."""
    package_is_folder: bool = False
    """Whether the files of one folder use each other's names without an import."""

    identifier: str = r"\S+"
    """A pattern for a name. In it, any letter or mark beyond ASCII counts as `a`."""
    keywords: Sequence[str] = ()
    named_arguments: bool = False
    """Whether a call can name a parameter. A string that is the parameter's name may then be a use."""
    overloads: bool = False
    """Whether two definitions in one scope may share a name."""
    implicit: str = ""
    """A pattern for the names of definitions that the language calls without naming them."""
    conventions: Mapping[str, str] = {}
    """The definitions that a framework finds by name.

    It maps a pattern for paths to a pattern for the definition's line, up to and with the name.
    """
    found_by_path: str = ""
    """A pattern for the paths of the files that a tool finds by where they lie, as Cargo finds `src/lib.rs`."""
    tests: str = ""
    """A pattern for the names by which a test runner finds tests."""
    test_files: Mapping[str, str] = {}
    """The files that hold tests. It maps a pattern for paths to a pattern for the code in them."""
    exported: Mapping[str, str] = {}
    """The definitions that other projects can use, besides those that `namespace` names.

    It has the form of `conventions`.
    """
    duck_typed: str = ""
    """A pattern for the names of the methods that a library may call on any value that it is given."""
    library_probe: str = ""
    """Code that imports `NAME` from the library `MODULE`.

    At the last place of each, the server must find its definition.
    """
    registers: str = ""
    """A pattern for a decorator that may hand its definition to a framework, which then needs no use of the name."""
    reflection: Sequence[str] = ()
    """The words by which code can look up a private definition. Where a project has none, no string names one."""
    receiver: str = ""
    """The name that a method has for its object, if a server can lose track of its type."""
    looks_up: str = ""
    """A pattern for code that looks up a name which a string gives. A format string near such code may build names."""
    lookups: Mapping[str, str] = {}
    """Code that stands in for a `key` or a `spread` lookup. In it, `KEY` must lead to that member of `SOURCE`."""
    provider_files: Sequence[str] = ()
    """The names of the files whose providers, such as pytest's fixtures, serve their folder and all under it."""
    constructors: Sequence[str] = ()
    """The names of the methods that a call of their class runs."""
    operators: Mapping[str, str] = {}
    """Maps a pattern for methods' names to a pattern for the code that calls them on an `OPERAND`."""
    mistake: str = ")]}"
    """A line that is an error at the end of any file. It shows whether a server reports problems."""
    empty_block: str = ""
    """The statement that fills an empty block, if indentation makes the blocks."""
    blank_lines: int = 1
    """The number of blank lines between two definitions at the top level."""
    comma_separated: bool = False
    """Whether commas separate all that is defined between brackets. It is used if there is no grammar."""

    def read(self, code: str, *, parse: bool = True) -> Facts:
        """The facts of some code.

        They come from the grammar, or from the lexer if there is no grammar or `parse` is false.
        """
        if self.grammar and parse:
            return Parsed(code, self.grammar, self.heads)
        return (LexedMarkup if self.is_markup else Lexed)(code, self.comments, self.strings, self.heads, self.imports)

    @property
    def has_syntax(self) -> bool:
        """Whether its comments can be told from its code."""
        return bool(self.grammar or self.comments.line or self.comments.block or self.comments.patterns)

    @property
    def may_have_globals(self) -> bool:
        """Whether `Facts.declares_globals` can be true of its files."""
        return self.grammar is not None and any(captures(self.grammar, name) for name in ("global", "module"))

    @property
    def has_bases(self) -> bool:
        """Whether its definitions of types say what they derive from."""
        return self.grammar is not None and captures(self.grammar, "base")

    @property
    def modules_type(self) -> type[Modules]:
        return subclass(self.modules, Modules)

    @property
    def signatures_type(self) -> type[Signatures] | None:
        return subclass(self.signatures, Signatures) if self.signatures else None  # type: ignore[type-abstract]

    @property
    def namespace_type(self) -> type[Namespace] | None:
        return subclass(self.namespace, Namespace) if self.namespace else None  # type: ignore[type-abstract]

    def import_word(self, path: Path) -> str:
        """The word that an import of one of its files holds."""
        if self.imported_as == "name" or self.kind == "data":
            return path.name
        if self.imported_as == "folder" or path.stem in self.folder_files:
            return path.parent.name
        return path.name.partition(".")[0] or path.name

    def is_name(self, word: str) -> bool:
        plain = "".join("a" if not each.isascii() and f"a{each}".isidentifier() else each for each in word)
        return word not in self.keywords and re.fullmatch(self.identifier, plain, re.ASCII) is not None

    def check(self) -> None:
        """Raise a `GatewayError` that names a key whose value cannot work."""
        patterns = {"imports": self.imports, "identifier": self.identifier, "defines": self.defines}
        patterns |= {"templates": self.templates, "implicit": self.implicit, "tests": self.tests}
        patterns |= {"examples": self.examples, "example_margin": self.example_margin}
        patterns |= {"found_by_path": self.found_by_path}
        patterns |= {"registers": self.registers, "duck_typed": self.duck_typed, "looks_up": self.looks_up}
        patterns |= {f"test_files.{key}": f"{key}|{value}" for key, value in self.test_files.items()}
        patterns |= {f"exported.{key}": f"{key}|{value}" for key, value in self.exported.items()}
        patterns |= {f"conventions.{key}": f"{key}|{value}" for key, value in self.conventions.items()}
        patterns |= {f"operators.{key}": f"{key}|{value}" for key, value in self.operators.items()}
        patterns |= {f"heads.{key}": value for key, value in msgspec.structs.asdict(self.heads).items()}
        patterns |= {"comments.patterns": "|".join(self.comments.patterns)}
        patterns |= {"strings.patterns": "|".join(self.strings.patterns)}
        for key, pattern in patterns.items():
            try:
                re.compile(f"|(?:{pattern})")
            except re.error as error:
                raise GatewayError(f"{key} is not a regular expression: {error.msg}") from None
        if self.imports and "path" not in re.compile(self.imports).groupindex:
            raise GatewayError("imports needs a group (?P<path>...)")
        if self.examples and "code" not in re.compile(self.examples).groupindex:
            raise GatewayError("examples needs a group (?P<code>...)")
        comments, strings = self.comments, self.strings
        if "" in (*comments.line, *sum(map(tuple, comments.block), ()), *strings.line, *strings.block, *self.files):
            raise GatewayError("files, comments and strings cannot hold an empty string")
        try:
            lexer.token_pattern(comments, strings)
        except re.error as error:
            raise GatewayError(f"the patterns of comments and strings do not go together: {error.msg}") from None
        if self.grammar and not all(name.startswith(("/", "~")) for name in self.grammar.query_files):
            raise GatewayError("grammar.query is an absolute path, or one from ~")
        _ = self.modules_type, self.signatures_type, self.namespace_type


def subclass(given: object, of: type[T]) -> type[T]:
    """The class that a description names. `given` is the class itself, or `module:Class`, which is imported now."""
    found = _imported(given) if isinstance(given, str) else given
    if not (isinstance(found, type) and issubclass(found, of)):
        raise GatewayError(f"{given} is not a subclass of {of.__name__}")
    return found


@functools.cache
def _imported(name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise GatewayError(f"cannot import {name}: {error}") from None
