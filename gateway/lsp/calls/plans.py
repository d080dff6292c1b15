"""A `WorkspaceEdit` worked out in full against the texts that it was computed for, before anything is written."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import msgspec

from gateway.protocol.diffs import hunks
from gateway.protocol.edits import Splice, document_changes, edit_file_text
from gateway.protocol.errors import GatewayError
from gateway.protocol.jsonrpc import Json
from gateway.protocol.positions import Text
from gateway.protocol.snippets import plain_edits
from gateway.protocol.uris import uri_to_path
from gateway.runtime import files
from gateway.runtime.snapshots import digest, digest_of
from gateway.runtime.transaction import Create, Move, Operation, Rewrite


class FileEdit(msgspec.Struct, frozen=True):
    """What becomes of one file or folder. A path is None on the side where it does not exist."""

    old_path: Path | None
    new_path: Path | None
    before: str = ""
    after: str = ""
    edits: int = 0


class _Content(msgspec.Struct, eq=False):
    origin: Path | None
    """The file's path before the edit, with symlinks resolved. None for a file that the edit creates."""
    named: Path
    before: Text
    after: Text
    count: int = 0
    last: tuple[Path, Text, list[Json]] | None = None
    creation: Create | None = None
    splices: list[Splice] | None = None
    """The splices that turn `before` into `after`, if the file was edited in one step."""


def _changes(edit: Mapping[str, object]) -> list[Json]:
    """The steps of an edit, with snippets as plain text.

    A server writes snippets once an editor has said that it takes them.
    """
    try:
        return [
            change | {"edits": plain_edits(change["edits"])} if change.get("edits") else change
            for change in document_changes(edit)
        ]
    except GatewayError as error:
        raise GatewayError(f"nothing was written: {error}") from None


def joined(*edits: Json | None) -> Json:
    """Several `WorkspaceEdit`s as one, in order."""
    return {"documentChanges": [change for edit in edits if edit for change in document_changes(edit)]}


def _path(uri: str) -> Path:
    if (path := uri_to_path(uri)) is None:
        raise GatewayError(f"nothing was written: the edit changes {uri}, which is not a file")
    return path


class Plan:
    """An edit that is ready to be shown or applied. `basis` gives a file's text as the edit's author had it."""

    def __init__(
        self, edit: Json | None, basis: Callable[[Path], Text], skips: Callable[[Path], bool] | None = None
    ) -> None:
        self.edit: Json = {"documentChanges": []}
        self.texts: dict[Path, Text] = {}
        """The text of each edited file, as it was when the edit was computed."""
        self._basis = basis
        self._misfit = ""
        self._contents: dict[Path, _Content] = {}
        self._structure: list[Create | Move] = []
        try:
            for change in _changes(edit or {}):
                if not (skips and "textDocument" in change and skips(_path(change["textDocument"]["uri"]))):
                    self._take(change)
                    self.edit["documentChanges"].append(change)
        except (LookupError, TypeError, msgspec.ValidationError) as error:
            raise GatewayError(f"nothing was written: the server's edit is malformed ({error!r})") from None
        self.files = self._files()
        """Each file that changes; empty if the edit changes nothing."""

    def _changed(self) -> list[_Content]:
        return [c for c in self._contents.values() if c.origin is None or c.after.string != c.before.string]

    def _files(self) -> list[FileEdit]:
        """The edit of each file: first those in `_changed`, and then those that only move."""
        found = [
            FileEdit(
                c.origin and c.named,
                self.destination(c.named, after=c.creation),
                c.before.string,
                c.after.string,
                c.count,
            )
            for c in self._changed()
        ]
        covered = {each.old_path for each in found}
        origins = [
            self._origin(move.path, index) for index, move in enumerate(self._structure) if isinstance(move, Move)
        ]
        moved = [origin for origin in origins if isinstance(origin, Path) and origin not in covered]
        return found + [FileEdit(origin, self.destination(origin)) for origin in dict.fromkeys(moved)]

    def destination(self, path: Path, *, after: Create | None = None) -> Path | None:
        """Where a file that is now at `path` will be; None if it is deleted."""
        start = 0 if after is None else next(i for i, each in enumerate(self._structure) if each is after)
        for move in self._structure[start:]:
            if isinstance(move, Move) and files.inside(path, move.path):
                if move.to is None:
                    return None
                path = move.to / path.relative_to(move.path)
        return path

    def diff(self, name: Callable[[Path], str], hides: Callable[[Path], bool] | None = None) -> str:
        """The edit as a unified diff, without the lines of the files that `hides` picks."""
        lines: list[str] = []
        for each, content in itertools.zip_longest(self.files, self._changed()):
            is_hidden = content and hides and any(map(hides, filter(None, (each.old_path, each.new_path))))
            lines += [*_diff(each, None, name), "(not shown)\n"] if is_hidden else _diff(each, content, name)
        return "".join(lines)

    def operations(self) -> list[Operation]:
        """The plan as a transaction's operations.

        Each file must be writable, and still have the text that the edit was computed for.
        """
        rewrites: list[Operation] = []
        for content in self._contents.values():
            if content.creation:
                content.creation.content = content.after.string
            elif content.origin and content.after.string != content.before.string:
                rewrites.append(_rewrite(content.origin, content))
        return [*rewrites, *self._structure]

    def _share_texts(self) -> None:
        """Register the new texts just before they are written, so that a file's next reader needs no second copy."""
        for content in self._changed():
            files.expect(content.named, content.after)

    def _fitting(self) -> "Plan":
        """This plan, or an error if its edits do not fit the texts.

        Call it only once the texts are known to be the right ones.
        """
        if self._misfit:
            raise GatewayError(f"nothing was written: {self._misfit}")
        return self

    def _take(self, change: Json) -> None:
        options = change.get("options") or {}
        match change.get("kind"):
            case "create":
                if self._make_room(path := _path(change["uri"]), options):
                    self._structure.append(creation := Create(path, ""))
                    key = Path(str(len(self._structure)))
                    self._contents[key] = _Content(None, path, Text(""), Text(""), creation=creation)
            case "rename":
                old, new = _path(change["oldUri"]), _path(change["newUri"])
                if self._origin(old) is None:
                    raise GatewayError(f"nothing was written: {old} does not exist")
                if old.is_symlink() and not old.readlink().is_absolute() and old.parent != new.parent:
                    raise GatewayError(f"nothing was written: {old} is a relative symlink, which would dangle there")
                if files.inside(new, old):
                    raise GatewayError(f"nothing was written: {old} cannot move into itself")
                if self._make_room(new, options):
                    self._structure.append(Move(old, new))
            case "delete":
                origin = self._origin(path := _path(change["uri"]))
                if origin is None and not options.get("ignoreIfNotExists"):
                    raise GatewayError(f"nothing was written: {path} does not exist")
                if (
                    isinstance(origin, Path)
                    and origin.is_dir()
                    and any(origin.iterdir())
                    and not options.get("recursive")
                ):
                    raise GatewayError(f"nothing was written: the folder {path} is not empty")
                if origin is not None:
                    self._structure.append(Move(path, None))
            case _:
                self._edit(_path(change["textDocument"]["uri"]), change["edits"])

    def _make_room(self, path: Path, options: Json) -> bool:
        if self._origin(path) is None:
            return True
        if options.get("overwrite"):
            self._structure.append(Move(path, None))
        elif not options.get("ignoreIfExists"):
            raise GatewayError(f"nothing was written: {path} exists already")
        return bool(options.get("overwrite"))

    def _origin(self, path: Path, upto: int | None = None) -> Path | Create | None:
        """What is at `path` after the steps so far: a path on today's disk, a file to be created, or nothing."""
        for step in reversed(self._structure[:upto]):
            if isinstance(step, Create):
                if step.path == path:
                    return step
            elif step.to and files.inside(path, step.to):
                path = step.path / path.relative_to(step.to)
            elif files.inside(path, step.path):
                return None
        return path if os.path.lexists(path) else None

    def _edit(self, path: Path, edits: list[Json]) -> None:
        if not edits:
            return
        if (origin := self._origin(path)) is None:
            raise GatewayError(f"nothing was written: the edit changes {path}, which does not exist")
        if isinstance(origin, Create):
            content = next(each for each in self._contents.values() if each.creation is origin)
        else:
            text = self.texts[origin] = self.texts.get(origin) or self._basis(origin)
            real = origin.resolve()
            content = self._contents.setdefault(real, _Content(real, origin, text, text))
        base = content.after
        if content.last and content.last[0] != path and content.last[0].resolve() == path.resolve():
            # The same file by another name, through a symlink: both lists refer to the same text.
            _, base, earlier = content.last
            content.count -= len(earlier)
            edits = earlier + [edit for edit in edits if edit not in earlier]
        try:
            string, splices = edit_file_text(base, edits)
            content.after, content.splices = Text(string), splices if base is content.before else None
        except GatewayError as error:
            self._misfit = self._misfit or f"in {path}, {error}"
        content.count += len(edits)
        content.last = path, base, edits


def _rewrite(path: Path, content: _Content) -> Rewrite:
    before, on_disk = content.before.string, None
    with contextlib.suppress(OSError):
        on_disk = digest_of(os.fsencode(path))
    encoding = next((each for each in ("utf-8", "utf-8-sig") if digest(before, each) == on_disk), None)
    if encoding is None or "\0" in before:
        files.read_source(path)  # This raises a clearer error if the file is gone or is not UTF-8.
        raise GatewayError(f"nothing was written: {content.named} changed meanwhile; call again")
    if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
        raise GatewayError(f"nothing was written: {content.named} is read-only")
    return Rewrite(path, before, content.after.string, encoding)


def _diff(edit: FileEdit, content: _Content | None, name: Callable[[Path], str]) -> Iterator[str]:
    old = f"a/{name(edit.old_path)}" if edit.old_path else "/dev/null"
    new = f"b/{name(edit.new_path)}" if edit.new_path else "/dev/null"
    if is_move := edit.old_path and edit.new_path and edit.old_path != edit.new_path:
        yield f"diff --git {old} {new}\nrename from {old[2:]}\nrename to {new[2:]}\n"
    if edit.before != edit.after or not is_move:
        yield f"--- {old}\n+++ {new}\n"
    if content:
        yield from hunks(content.before, content.after, content.splices)
