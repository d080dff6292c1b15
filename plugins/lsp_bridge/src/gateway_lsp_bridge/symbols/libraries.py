"""A dependency's symbols and modules by their dotted names, in the version that the project has installed.

The server is given a file that exists only in its memory, and that imports the name. It then says where that leads.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from gateway.api import Location, Text, Workspace
from gateway_lsp_bridge.served import by_server

_PLAIN: Final = re.compile(r"[@\w][\w$@/-]*+")
"""The form of a library's name. No other text is put into the code that the server gets."""


async def defined_in_a_library(workspace: Workspace, names: Sequence[str]) -> tuple[list[Location], Sequence[str]]:
    """Look up a dotted name.

    Returns the definition of its first part that is no module, and the parts from that one on.
    """
    for sample in await _samples(workspace, names):
        for count in range(len(names) - 1, 0, -1):
            if re.fullmatch(r"[\w$]+", names[count]) and (
                found := await _asked(workspace, sample, ".".join(names[:count]), names[count], "NAME")
            ):
                return found, names[count:]
    return [], names


async def library_module(workspace: Workspace, name: str) -> Path | None:
    """The file of a library's module; or its folder, if the file stands for the folder, as `__init__.py` does."""
    for sample in await _samples(workspace, name.split(".")):
        for each in await _asked(workspace, sample, name, "x", "MODULE"):
            return (
                each.path.parent
                if each.path.name.partition(".")[0] in workspace.language(each.path).folder_files
                else each.path
            )
    return None


async def _samples(workspace: Workspace, names: Sequence[str]) -> list[Path]:
    """One file of each project and server, beside which to put the probe. Files that name the library come first."""
    if not all(map(_PLAIN.fullmatch, names)):
        return []
    word = max(re.findall(r"\w+", names[0]), key=len)
    paths = [
        *await workspace.mentioning(word, workspace.root, sources_only=True),
        *await workspace.files(workspace.root),
    ]
    able = [
        it
        for it in dict.fromkeys(paths)
        if workspace.language(it).library_probe and not workspace.language(it).modules_type.extracts
    ]
    return [group[0] for group in by_server(workspace, able)[0]]


async def _asked(workspace: Workspace, sample: Path, module: str, name: str, about: str) -> list[Location]:
    language = workspace.language(sample)
    before, _, after = language.library_probe.rpartition(about)
    filled = {"MODULE": module, "NAME": name}
    head, tail = (re.sub("MODULE|NAME", lambda it: filled[it[0]], each) for each in (before + about, after))
    path, text = sample.with_name(f"gateway_probe{language.files[0]}"), Text(head + tail)
    server = await workspace.server(sample, "textDocument/definition")
    async with server.trial(path, text.string):
        with server.briefly(path):
            found = await server.definitions((await server.open(path)).params(text.position(len(head) - 1)))
    return [each for each in found if each.path != path]
