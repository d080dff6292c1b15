"""Editors' settings for the shared servers. Where an editor has its own name for a language, a table says so."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Final

from gateway.lsp.description import LanguageServer

Served = Mapping[str, Sequence[LanguageServer]]
"""From LSP's id of a language to its servers, the main one first."""
Command = Callable[[str], Sequence[str]]

# fmt: off
_NEOVIM: Final = {"shellscript": "sh", "csharp": "cs", "latex": "tex", "lean4": "lean", "objective-c": "objc"}
_HELIX: Final = {  # It refuses all of languages.toml over one language that it does not know.
    "typescriptreact": "tsx", "javascriptreact": "jsx", "shellscript": "bash", "csharp": "c-sharp", "lean4": "lean",
    "terraform": "hcl", "less": "", "objective-c": "", "cuda": "",
}
_EMACS: Final = {
    "typescriptreact": "tsx-ts-mode", "javascript": "js-mode js-ts-mode", "javascriptreact": "js-jsx-mode",
    "cpp": "c++-mode c++-ts-mode", "objective-c": "objc-mode",
    "shellscript": "sh-mode bash-ts-mode", "fortran": "f90-mode fortran-mode", "less": "less-css-mode",
    "json": "js-json-mode json-mode json-ts-mode", "toml": "conf-toml-mode toml-ts-mode", "r": "ess-r-mode",
    "ocaml": "tuareg-mode caml-mode",
}
# fmt: on


def _quoted(words: Iterable[str], separator: str = ", ") -> str:
    """JSON's strings are also Lua's, TOML's and Emacs Lisp's."""
    return separator.join(json.dumps(word, ensure_ascii=False) for word in words)


def _servers(served: Served) -> dict[str, LanguageServer]:
    return {server.name: server for servers in served.values() for server in servers}


def _neovim(served: Served, command: Command) -> Iterator[str]:
    for name, server in _servers(served).items():
        filetypes = [_NEOVIM.get(language, language) for language, servers in served.items() if server in servers]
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
        if name := _HELIX.get(language, language):
            yield f"[[language]]\nname = {_quoted([name])}"
            yield f"language-servers = [{_quoted(f'gateway-{server.name}' for server in servers)}]\n"


def _eglot(served: Served, command: Command) -> Iterator[str]:
    """It runs one server a buffer; and one for all the modes of an entry."""
    modes: dict[str, list[str]] = {}
    for language, (main, *_) in served.items():
        for mode in _EMACS.get(language, f"{language}-mode {language}-ts-mode").split():
            modes.setdefault(main.name, []).append(f"({mode} :language-id {_quoted([language])})")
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
