"""Editors' settings for the shared servers. Where an editor has its own name for a language, the language says so."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Final

from gateway.lsp.description import LanguageServer
from gateway.syntax.language import Language

Served = Mapping[Language, Sequence[LanguageServer]]
"""From a language to its servers, the main one first."""
Command = Callable[[str], Sequence[str]]


def _quoted(words: Iterable[str], separator: str = ", ") -> str:
    """JSON's strings are also Lua's, TOML's and Emacs Lisp's."""
    return separator.join(json.dumps(word, ensure_ascii=False) for word in words)


def _servers(served: Served) -> dict[str, LanguageServer]:
    return {server.name: server for servers in served.values() for server in servers}


def _neovim(served: Served, command: Command) -> Iterator[str]:
    for name, server in _servers(served).items():
        filetypes = [each.editors.get("neovim", each.name) for each, servers in served.items() if server in servers]
        yield f"vim.lsp.config({_quoted([f'gateway-{name}'])}, {{"
        yield f"  cmd = {{ {_quoted(command(name))} }},"
        yield f"  filetypes = {{ {_quoted(filetypes)} }},"
        yield f"  root_markers = {{ {_quoted(['.git', *server.root_markers])} }},"  # The root that agents have.
        yield "})"
    yield f"vim.lsp.enable({{ {_quoted(f'gateway-{name}' for name in _servers(served))} }})"


def _helix(served: Served, command: Command) -> Iterator[str]:
    for name in _servers(served):
        yield f"[language-server.{_quoted([f'gateway-{name}'])}]"
        yield f"command = {_quoted(command(name)[:1])}"
        yield f"args = [{_quoted(command(name)[1:])}]\n"
    for language, servers in served.items():
        # Helix refuses all of languages.toml over one language that it does not know.
        if name := language.editors.get("helix", language.name):
            yield f"[[language]]\nname = {_quoted([name])}"
            yield f"language-servers = [{_quoted(f'gateway-{server.name}' for server in servers)}]\n"


def _eglot(served: Served, command: Command) -> Iterator[str]:
    """Eglot's settings. It runs one server for a buffer, and shares one among all the modes of an entry."""
    modes: dict[str, list[str]] = {}
    for language, (main, *_) in served.items():
        for mode in language.editors.get("emacs", f"{language.name}-mode {language.name}-ts-mode").split():
            modes.setdefault(main.name, []).append(f"({mode} :language-id {_quoted([language.name])})")
    yield "(with-eval-after-load 'eglot"
    for name, each in modes.items():
        yield "  (add-to-list 'eglot-server-programs\n    '((" + "\n       ".join(each) + ")"
        yield f"      . ({_quoted(command(name), ' ')})))"
    yield ")"


EDITORS: Final = {
    "neovim": ("~/.config/nvim/init.lua", _neovim),
    "helix": ("~/.config/helix/languages.toml", _helix),
    "eglot": ("Emacs's init.el", _eglot),
}
