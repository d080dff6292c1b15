"""Small projects on which a server can show what it gets right. `samples.toml` holds them."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from gateway.lsp.description import LanguageServer


class Sample(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A project without problems. Each file is a name and a text; each change replaces one piece with another."""

    servers: Sequence[str] = ()
    """The only servers that the sample is for. By default it is for any that takes its files."""
    library: tuple[str, str]
    """The file that defines `total`, if `outlined` is set."""
    outlined: bool = True
    fault: tuple[str, str]
    """A change that breaks the library itself."""
    user: tuple[str, str] | None = None
    """A file that uses `total` once. The use follows an emoji on its line, where the language allows."""
    newcomer: tuple[str, str] | None = None
    """Another file that uses `total`, and is created later."""
    breaks_user: tuple[str, str] | None = None
    """A change of the library that leaves the library right, and breaks the user."""
    hover: Sequence[str] = ()
    """Words besides `total` that show that a hover describes it."""
    has_wide_places: bool = False
    """Whether the place of a use may begin before the name, as a link's does."""
    others: Mapping[str, str] = {}

    @property
    def files(self) -> dict[str, str]:
        return {**dict(filter(None, [self.library, self.user])), **self.others}


@functools.cache
def samples() -> dict[str, Sample]:
    """All samples, by name. A sample takes each key that it does not give from the sample that it is `like`."""
    tables = tomllib.loads(Path(__file__).with_name("samples.toml").read_text("utf-8"))
    for name, table in tables.items():
        tables[name] = tables.get(table.pop("like", None), {}) | table
    return msgspec.convert(tables, dict[str, Sample])


def sample_for(server: LanguageServer) -> Sample | None:
    """The sample that names a server, or else the first sample in one of the server's languages."""
    named = (each for each in samples().values() if server.name in each.servers)
    usual = (each for each in samples().values() if not each.servers)
    fitting = (each for each in usual if server.language_of(Path((each.user or each.library)[0]).name))
    return next(named, None) or next(fitting, None)
