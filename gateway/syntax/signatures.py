"""How one language writes parameters and calls. Only what is surely understood is given as a signature or a call."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Literal

import msgspec

from gateway.syntax.facts import Facts, Span


class Parameter(msgspec.Struct, frozen=True):
    name: str
    """The parameter's name. For a destructuring pattern, that is its text without white space."""
    text: str
    kind: Literal["positional", "either", "rest", "named", "named_rest", "mark"]
    """How an argument reaches the parameter.

    The kinds are in the order in which they are written. A `mark`, such as `*`, only separates the others.
    """
    is_optional: bool = False
    binds: Sequence[str] = ()
    """The names that the parameter defines for the function's body."""
    is_member: bool = False
    """Whether the parameter also defines a member of the class."""
    without_default: str = ""
    """The text of a parameter that has a default, for a signature that cannot have one. Empty if it is not known."""


class Signature(msgspec.Struct, frozen=True, kw_only=True):
    span: Span
    """The span of the whole function."""
    brackets: Span
    items: Sequence[Span]
    """The span of each of the `parameters`."""
    parameters: Sequence[Parameter]
    receiver: Literal["", "instance", "implied"] = ""
    """Set if the first parameter is the object, and gets no argument.

    With `implied` that is always so. With `instance`, it gets one in a call through the class.
    """
    mentions: Mapping[int, str] = {}
    """The names that its body uses, by their offsets."""
    is_structural: bool = False
    """Whether the function is a member of an interface that a type can fit without naming it."""
    allows_defaults: bool = True
    """Whether its parameters may have defaults. In TypeScript, those of an overload or an interface may not."""
    obstacle: str = ""
    """The reason, if there is one, why the parameters cannot change unless a person looks at the code."""


class Argument(msgspec.Struct, frozen=True):
    span: Span
    value: Span
    name: str = ""
    spreads: Literal["", "rest", "named_rest"] = ""
    effect: Literal["none", "reads", "any"] = "any"
    """What evaluating the argument may do."""


class Invocation(msgspec.Struct, frozen=True):
    brackets: Span
    arguments: Sequence[Argument]
    through: int | Literal["instance", "class"] = "instance"
    """What the function is called on. If only a server can say, this is the offset of that thing's name."""
    leading: int = 0
    """How many of the first `arguments` are for another function that passes the rest on, as in `f.call(this, 1)`."""


class Signatures(abc.ABC):
    """Reads the signatures and calls of one file. `read` gives the facts of any code in the file's language."""

    filler: ClassVar[str] = ""
    """The argument that stands for one that is left out, if there is one."""
    drops_extra_arguments: ClassVar[bool] = False
    """Whether a function may be given more arguments than it takes. A new parameter may then get one by accident."""

    def __init__(self, facts: Facts, read: Callable[[str], Facts]) -> None:
        self.facts, self.read = facts, read

    @abc.abstractmethod
    def parameters(self, text: str) -> Sequence[Parameter]:
        """Parse a list of parameters without its brackets.

        Raises a `GatewayError` if the language does not allow it.
        """

    @abc.abstractmethod
    def values(self, text: str) -> Mapping[str, str]:
        """Parse `name=expression, ...` into the expression for each name. Raises a `GatewayError` for other text."""

    @abc.abstractmethod
    def at(self, name: int) -> Signature | Invocation | Literal["mention", "value"]:
        """What the name at an offset is. A `mention`, such as an import, lets no code call it unseen; a `value` may."""

    def constructors(self, name: int) -> Sequence[int]:
        """The offsets of the names of the constructors that the class named at an offset defines itself."""
        return ()

    def inner_calls(self, name: int, of: Literal["own", "parent"]) -> Sequence[int]:
        """The offsets at which a class calls its own or its parent's constructor without naming it."""
        return ()

    def only_wraps(self, name: int) -> bool:
        """Whether the decorator defined at an offset calls its function with all that it is given, and no more."""
        return False

    def marked(self, parameters: Sequence[Parameter]) -> Sequence[Parameter]:
        """The parameters, with the marks that their kinds call for."""
        return parameters

    def named(self, name: str, value: str) -> str:
        """An argument that names its parameter."""
        return f"{name}={value}"
