"""The plugins that let tsserver read components. Without one, a script's import of a component is not judged right."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final

import msgspec

from gateway.languages.typescript import packages
from gateway.lsp.document import Document


class Plugin(msgspec.Struct, frozen=True):
    framework: str
    """The framework's package name, which is also the extension of its components."""
    name: str
    comes_with: str
    """A program beside which the plugin may be installed."""

    def find(self, project: Path, env: Mapping[str, str]) -> Path | None:
        if own := packages.installed(project, self.name):
            return own.resolve()
        return packages.beside(self.name, project, env, self.comes_with, "typescript-language-server")


VUE: Final = Plugin("vue", "@vue/typescript-plugin", "vue-language-server")
SVELTE: Final = Plugin("svelte", "typescript-svelte-plugin", "svelteserver")
ASTRO: Final = Plugin("astro", "@astrojs/ts-plugin", "astro-ls")
COMPONENTS: Final = tuple(f".{each.framework}" for each in (VUE, SVELTE, ASTRO))

_IMPORT: Final = re.compile(r"""\b(?:from|import)\s*+\(?\s*+["'][^"'\n]+\.(vue|svelte|astro)["']""")


def unread_components(document: Document, is_loaded: Callable[[Plugin], bool]) -> str | None:
    """Why the components that a script imports were not read."""
    kinds = set(_IMPORT.findall(document.text.string))
    for plugin in (each for each in (VUE, SVELTE, ASTRO) if each.framework in kinds and not is_loaded(each)):
        return f"imports of .{plugin.framework} files were not checked: that takes {plugin.name}, and TypeScript 5 or 6"
    return None
