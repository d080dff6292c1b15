"""What we tell agents about the tools. Without it they fall back to grep."""

from typing import Final

MAIN_TOOLS: Final = {
    *("find_references", "find_definition", "find_symbol", "get_info_on_location", "get_outline", "get_diagnostics"),
    *("rename_symbol", "rename_file"),
}
"""The tools that the model should see without searching for them."""

# Codex may show the first line alone.
INSTRUCTIONS: Final = """\
A compiler's view of the project: for a name in code use find_references, find_definition and rename_symbol rather \
than grep, and get_diagnostics to learn what an edit broke.
Answers are current with every write to disk, whoever made it.
- who uses it: find_references, which judges every place that grep would find, and marks unsure ones `possible`
- where and what it is: find_definition, find_symbol, get_info_on_location; the structure of a file or folder: \
get_outline
- after you edit, call get_diagnostics with no arguments: it checks what changed and all that depends on it
- rename_symbol, rename_file, move_symbol and change_signature update every use, or refuse and say why and how to go \
on (include_possible, leave, force); check_edit tries an edit without writing it
- get_impact names the tests to run; find_unused lists dead code
Use grep for plain text, comments and configuration.
A TARGET is `symbol` (exact, or dotted as in Console.print), narrowed if need be by `file_path` and `line`; or \
`file_path`, `line` and `column`. Lines and columns count from 1. Nothing needs opening or starting first.
An answer that starts with `incomplete:` may lack something; any other is whole."""


def lsp_guide() -> list[tuple[str, str]]:
    """How to use the language server tools."""
    return [("user", "How do I use the language server tools?"), ("assistant", f"{INSTRUCTIONS}\n\n{_MORE}")]


_MORE: Final = """\
A change, step by step:
1. get_outline or find_symbol shows what is there; find_references and get_hierarchy show who depends on it.
2. Edit in any way you like. edit_symbol replaces a whole definition; tools that write take dry_run. \
If a refactoring is refused, read the places that it lists before you pass include_possible or force.
3. get_diagnostics marks the problems that are new. get_code_actions at a problem's line lists fixes, and \
apply_code_action takes one; without a line they are those of the file, such as organizing imports. \
get_completions lists what can stand at a position.

start_lsp moves the project root. open_document keeps a file in every get_diagnostics and in the resource \
lsp-diagnostics://, to which you can subscribe, until close_document. If a server misbehaves, look at get_status, \
raise set_log_level, or use restart_lsp_server."""
