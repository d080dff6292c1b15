"""find_unused: dead code."""

from collections import Counter

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.served import code_among
from gateway_lsp_bridge.symbols.places import admit_what_is_unread
from gateway_lsp_bridge.usage.dead_code import DeadCode
from gateway_lsp_bridge.usage.folder_map import inventories
from gateway_lsp_bridge.usage.suspects import Suspect, is_exempt


async def find_unused(workspace: Workspace, file_path: str = "", limit: Limit = None, offset: Offset = 0) -> str:
    """Dead code."""
    where = workspace.path(file_path) if file_path else workspace.root
    if not where.is_dir():
        workspace.text(where)
    root = workspace.root_of(where)
    paths = code_among(workspace, root, await workspace.files(where) if where.is_dir() else [where])
    languages = {path: workspace.language(path) for path in paths}
    unknown = Counter(each.name for each in languages.values() if not (each.grammar or each.incidental))
    workspace.caveats += [
        f"{answers.count(n, 'file')} of {name} left out: find_unused does not know that language"
        for name, n in unknown.items()
    ]
    known = [path for path, each in languages.items() if each.grammar and not is_exempt(workspace, path)]
    search = DeadCode(workspace, root, files := await inventories(workspace, known, 0.5))
    found = await search.find()
    if found:
        await admit_what_is_unread(
            workspace, root, found[0][1].name, lambda path: workspace.language(path).kind != "data"
        )

    def show(suspect: Suspect) -> str:
        path, entry = suspect
        line, column = workspace.text(path).line_and_column(workspace.text(path).position(entry.at))
        where = f"{line}:{column}" if line == entry.line else f"{entry.line}:1"
        return f"{workspace.name(path)}:{where}: {entry.header}" + f" [in {entry.holder}]" * bool(entry.holder)

    total = (
        f"{len(found)} unused of {answers.count(search.looked_at, 'definition')} in {answers.count(len(files), 'file')}"
    )
    return answers.answer(workspace, *answers.page(found, show, limit, offset), total)
