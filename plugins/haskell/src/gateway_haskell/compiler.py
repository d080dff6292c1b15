"""The tools' only way to GHC: it checks that a file can be loaded, and loads it in its project's session."""

from pathlib import Path

from gateway.api import GatewayError, Workspace
from gateway_haskell.projects import Config, project_of
from gateway_haskell.sessions import Answer, Sessions


class Compiler:
    def __init__(self, sessions: Sessions, config: Config) -> None:
        self._sessions, self._config = sessions, config

    async def ask(self, workspace: Workspace, file_path: str, expression: str = "") -> tuple[Path, Answer]:
        path = workspace.path(file_path)
        workspace.text(path)  # This raises a clear error for a file that is missing or too large.
        if path.suffix not in (".hs", ".lhs") or not str(path).isprintable():
            raise GatewayError(f"GHCi cannot load {workspace.name(path)!r}: name a .hs or .lhs file")
        project = await project_of(workspace, path, self._config)
        return path, await self._sessions.ask(workspace, project, path, expression)
