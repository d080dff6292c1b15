"""find_references: every use of a symbol, the sure ones first."""

from gateway.api import Workspace
from gateway_lsp_bridge import answers
from gateway_lsp_bridge.answers import Limit, Offset
from gateway_lsp_bridge.editing import hidden_users
from gateway_lsp_bridge.symbols.sheets import Sheets
from gateway_lsp_bridge.symbols.targets import resolve
from gateway_lsp_bridge.symbols.unnamed_uses import all_uses, is_implicit
from gateway_lsp_bridge.symbols.uses import listing, subject_at


async def find_references(
    workspace: Workspace,
    symbol: str = "",
    file_path: str = "",
    line: int | None = None,
    column: int | None = None,
    limit: Limit = None,
    offset: Offset = 0,
) -> str:
    """Every use of a TARGET, without the comments and namesakes that grep finds. TARGET is symbol (a name, or
    Class.method), narrowed by file_path and line if need be; or file_path, line and column, from 1.
    """
    uses = await all_uses(workspace, target := await resolve(workspace, symbol, file_path, line, column))
    uses = uses.with_confirmed_as_sure()
    sure = sum(map(len, uses.sure.values()))
    counts = [f"{answers.count(sure, 'reference')} in {answers.count(len(uses.sure), 'file')}"]
    counts += [f"{len(uses.possible)} possible"] if uses.possible else []
    counts += [f"{len(uses.prose)} in comments or text"] if uses.prose else []
    if is_implicit(language := workspace.language(target.path), uses.word):
        counts.append(f"{language.name} may also call it without naming it")
    elif sure <= 1 + len(uses.kin):  # With only its definitions listed, it would pass for unused.
        subject = await subject_at(workspace, sheets := Sheets(workspace), target, uses.word)
        counts += filter(None, [await hidden_users.of_name(workspace, sheets, subject, uses.kin)])
    return answers.answer(workspace, *listing(workspace, uses.sure, uses.possible, limit, offset), "; ".join(counts))
