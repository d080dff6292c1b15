"""The agents' sessions that have had an event lately, each with a watch for every project in which it has worked."""

from pathlib import Path

import msgspec
import trio

from gateway.api import Client, Host
from gateway_lsp_bridge.hook import records
from gateway_lsp_bridge.hook.records import ProjectRecord, SessionRecord
from gateway_lsp_bridge.hook.telling import Told
from gateway_lsp_bridge.hook.watch import Watch


class Session(msgspec.Struct):
    record: SessionRecord
    projects: dict[Path, ProjectRecord]
    """The session's projects by their roots, including those that only an earlier daemon has checked."""
    watched: dict[Path, tuple[Watch, Told]] = {}
    last_event: float = 0


class Sessions:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sessions: dict[str, Session] = {}
        """The sessions by name. The one with the oldest event comes first."""

    def forget(self, name: str) -> None:
        self._take(name).record.delete()

    def projects(self, name: str, client: Client, folders: list[Path], *, at_start: bool) -> list[tuple[Watch, Told]]:
        """The projects that hold the folders in which a session works now, each with what the agent has been told."""
        session = self._sessions[name] = self._take(name)
        session.last_event = now = trio.current_time()
        session.record.note_event()
        recent = [each for each in self._sessions.items() if each[1].last_event > now - records.KEPT_SECONDS]
        self._sessions = dict(recent[-records.MOST_KEPT :])
        roots = dict.fromkeys(self._root_of(folder, session, client) for folder in folders)
        for root in roots.keys() - session.watched.keys():
            record = session.projects[root] = session.projects.get(root) or session.record.add(root)
            watch = Watch(self._host, _rooted(client, root), root, record, at_start=at_start)
            session.watched[root] = watch, record.read("told", Told) or Told()
        return [session.watched[root] for root in roots]

    def _take(self, name: str) -> Session:
        """Take a session out of memory, and return it. One that is not there comes from the disk, or is new."""
        if session := self._sessions.pop(name, None):
            return session
        records.delete_old(all_sessions := self._host.state_folder() / "sessions")
        record = SessionRecord(all_sessions, name)
        return Session(record, record.projects())

    def _root_of(self, folder: Path, session: Session, client: Client) -> Path:
        """The root of a folder's project. A folder below a known one belongs to that, unless it is a worktree."""
        with self._host.lease(client) as workspace:
            root = workspace.root_of(folder)
            if client.root_is_fixed and not root.is_relative_to(workspace.root):
                return workspace.root
        for known in () if root in session.projects else filter(root.is_relative_to, session.projects):
            with self._host.lease(_rooted(client, known)) as workspace:
                if workspace.root_of(root) == known:
                    return known
        return root


def _rooted(client: Client, root: Path) -> Client:
    return msgspec.structs.replace(client, root=root, root_is_fixed=True)
