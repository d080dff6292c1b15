"""The language servers that we know. No other part of the core names one.

For a file, the first in this order that is installed is used.
"""

from typing import Final

from gateway.lsp.catalogue import clangd, go, lua, others, python, rust, typescript

CATALOGUE: Final = (
    *python.SERVERS,
    typescript.SERVER,
    rust.SERVER,
    clangd.SERVER,
    lua.SERVER,
    go.SERVER,
    *others.SERVERS,
)
