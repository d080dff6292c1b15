"""What we tell agents about Haskell."""

from typing import Final

INSTRUCTIONS: Final = """\
After editing Haskell, call haskell_check: it is much quicker than a build. haskell_type_of gives an expression's \
type. Where you are unsure what to write, leave a hole such as `_todo` and call haskell_hole_fits."""


def typed_hole_use() -> str:
    """Let GHC say what can stand in the place of a Haskell expression."""
    return """\
When you do not know which Haskell expression belongs somewhere, ask the compiler:
1. Write the typed hole `_mcp_typed_hole` in its place, and save the file.
2. Call haskell_hole_fits on the file. It gives the type that is needed there, the bindings in scope, and the names \
that have that type. If haskell-language-server is running, get_code_actions at the hole offers such fits too, with \
titles like `Replace _mcp_typed_hole with sum`.
3. Choose by meaning, since a fit only has the right type. If none will do, write part of the expression, with holes \
for the rest, and ask again.
4. Replace the hole, and confirm with haskell_check that no hole and no error is left."""
