"""`client`: does what the page asks, and tells every browser the state that results. It only reads the project."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.api import GatewayError, Host, LanguageServer, UsageError, WebSocket, path_to_uri
from gateway_conformance.live.output import Output
from gateway_conformance.spec import templates
from gateway_conformance.spec.model import Model
from gateway_conformance.web import actions
from gateway_conformance.web.conversation import Conversation
from gateway_conformance.web.feed import PACE, Feed
from gateway_conformance.web.routes import tell

_MOST_FILE: Final = 2 << 20
_MOST_LISTED: Final = 2000
_MOST_WAITING: Final = 20


class Console:
    def __init__(self, command: Sequence[str], names: Sequence[str], model: Model, output: Output, feed: Feed) -> None:
        """Without a `command` the page chooses among the catalogue's servers: those in `names`, or all installed."""
        self._command, self._names, self._model, self._output, self._feed = command, names, model, output, feed
        self._catalogue: list[LanguageServer] = []
        self._servers: dict[str, LanguageServer] = {}
        self._runs = itertools.count(1)
        self._talk: Conversation | None = None
        self._connection = self._server = self._ending = ""
        self._is_running = self._answers_itself = False
        self._news, self._attached = trio.Event(), trio.Event()

    def attach(self, host: Host) -> None:
        self._host, self._root = host, host.root
        with host.lease() as workspace:
            self._catalogue = workspace.descriptions(self._root)
        known = {server.name: server for server in self._catalogue}
        if self._command:
            name = Path(self._command[0]).name
            program = os.path.abspath(shutil.which(self._command[0]) or self._command[0])
            self._servers = {name: LanguageServer(name=name, command=[program, *self._command[1:]], languages={})}
        for name in () if self._command else self._names or known:
            if name not in known:
                raise UsageError(f"there is no server {name}: the catalogue has {', '.join(known)}")
            if program := self._find(known[name].command[0]):
                self._servers[name] = msgspec.structs.replace(known[name], command=[program, *known[name].command[1:]])
            elif self._names:
                raise UsageError(f"cannot run {known[name].command[0]}: there is no such program")
        if not self._servers:
            raise UsageError("no server of the catalogue is installed: give a command after --")
        self._attached.set()

    def _find(self, program: str) -> str:
        """Where the gateway would find it. The API cannot say without starting it, so a test compares the two."""
        own = [self._root / "node_modules/.bin", self._root / ".venv/bin"]
        folders = [*own, *filter(os.path.isabs, os.get_exec_path()), Path(sys.executable).parent]
        found = shutil.which(os.path.expanduser(program), path=os.pathsep.join(map(str, folders)))
        return os.path.abspath(found) if found else ""

    async def converse(self, socket: WebSocket) -> None:
        """Each action gets one `reply`, in order, and by then the page has the state that it led to."""
        await self._attached.wait()
        methods = {name: bool(spec.result) for name, spec in self._model.methods.items() if spec.sender != "server"}
        servers = {name: shlex.join(server.command) for name, server in self._servers.items()}
        await tell(socket, "console", root=str(self._root), servers=servers, methods=methods)
        told = None

        async def update() -> None:
            nonlocal told
            if (state := self._state()) != told:
                told = state
                await tell(socket, "state", **state)

        async def follow() -> None:
            while True:
                news = self._news
                await update()
                await news.wait()
                await trio.sleep(PACE)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(follow)
            while (text := await socket.receive()) is not None:
                try:
                    reply = {"result": await self._do(msgspec.convert(json.loads(text), actions.Action))}
                except (GatewayError, ValueError, RecursionError, msgspec.ValidationError) as error:
                    reply = {"error": str(error)}
                self._changed()
                await update()
                await tell(socket, "reply", **reply)
            nursery.cancel_scope.cancel()

    def _changed(self) -> None:
        self._news.set()
        self._news = trio.Event()

    def _state(self) -> dict[str, Any]:
        state = {"server": self._server, "connection": self._connection, "answersItself": self._answers_itself}
        if not (talk := self._talk):
            return state | {"stage": "stopped", "ending": self._ending, "documents": [], "waiting": [], "lacking": []}
        session = talk.session
        calls = itertools.islice(session.pending["server"].values(), _MOST_WAITING)
        return state | {
            "stage": "stopping" if talk.is_stopping else "initialized" if session.ready else "started",
            "encoding": session.encoding,
            "documents": [{"uri": d.uri, "version": d.version, "text": d.text} for d in session.documents.values()],
            "waiting": [[call.line, call.method, *talk.usual_answer(call)] for call in calls],
            "lacking": [method for method in self._model.methods if session.ready and not talk.offers(method)],
        }

    async def _do(self, action: actions.Action) -> object:
        match action:
            case actions.Start(name):
                await self._start(self._named(name))
            case actions.Capabilities(name, preset, encoding):
                options = self._named(name).initialization_options
                return templates.initialize(self._model, self._root, preset, encoding, options)
            case actions.Files():
                return await self._files()
            case actions.Template():
                return self._template(action)
            case actions.Automate(on):
                self._answers_itself = on
                if self._talk:
                    self._talk.answers_itself = on
                    self._talk.react()
            case _ if self._talk:
                return self._say(self._talk, action)
            case _:
                raise GatewayError("no server is running: start one")
        return None

    def _say(self, talk: Conversation, action: actions.Action) -> object:
        """Returns the URI of a file that was opened, or the trace line of a message that was written by hand."""
        match action:
            case actions.Stop():
                talk.stop()
            case actions.Initialize(params):
                talk.initialize(params)
            case actions.Open(name, language):
                path, text = self._read(name)
                return talk.open(path, language or self._language_of(path), text)
            case actions.Change(uri, version, span, text):
                talk.change(uri, version, span.range, text)
            case actions.Close(uri):
                talk.notify("textDocument/didClose", {"textDocument": {"uri": talk.document(uri).uri}})
            case actions.Send(method, params, is_request):
                talk.send(method, params, is_request=is_request)
            case actions.Answer(line, key, value):
                talk.answer(line, key, value)
        return talk.last_line

    def _named(self, name: str) -> LanguageServer:
        if name not in self._servers:
            raise GatewayError(f"there is no server {name} here, only {', '.join(self._servers)}")
        return self._servers[name]

    async def _start(self, server: LanguageServer) -> None:
        if self._is_running:
            raise GatewayError("a server is running: stop it first")
        self._is_running, self._server, started = True, server.name, trio.Event()
        self._host.start_soon(self._run, server, started)
        await started.wait()

    async def _run(self, server: LanguageServer, started: trio.Event) -> None:
        try:
            async with self._host.spawn(server.command, cwd=self._root, env={**os.environ, **server.env}) as child:
                self._connection = f"{server.name} #{next(self._runs)}"
                recorder = self._output.recorder(self._connection)
                recorder.listeners.append(self._feed.add)
                self._talk = Conversation(server, self._root, child, recorder, self._changed)
                self._talk.answers_itself = self._answers_itself
                started.set()
                self._ending = f"{server.name} {await self._talk.run()}"
        except GatewayError as error:
            self._ending = str(error)
        finally:
            self._talk, self._is_running = None, False
            started.set()
            self._changed()

    async def _files(self) -> list[str]:
        with contextlib.suppress(GatewayError), self._host.lease() as workspace:  # The home folder is never walked.
            return [workspace.name(path) for path in (await workspace.files(self._root))[:_MOST_LISTED]]
        return []

    def _read(self, name: str) -> tuple[Path, str]:
        try:
            if not (path := (self._root / name).resolve()).is_relative_to(self._root):
                raise GatewayError(f"{name} lies outside {self._root}: choose another root with --root")
            if not path.is_file():
                raise GatewayError(f"there is no file {name} in {self._root}")
            if path.stat().st_size > _MOST_FILE:
                raise GatewayError(f"{name} is over the limit of {_MOST_FILE >> 20} MiB")
            return path, path.read_bytes().decode("utf-8-sig")
        except (OSError, RuntimeError, UnicodeDecodeError) as error:
            raise GatewayError(f"cannot read {name} as UTF-8 text: {error}") from None

    def _language_of(self, path: Path) -> str:
        known = (server.language_of(path.name) for server in [self._servers[self._server], *self._catalogue])
        return next(filter(None, known), path.suffix.removeprefix(".").lower() or "plaintext")

    def _template(self, action: actions.Template) -> object:
        """The params, in a list; an empty one if the method takes none."""
        if (method := self._model.methods.get(action.method)) is None:
            return [{}]
        uri, span = action.uri or path_to_uri(self._root / "file"), action.span.range
        known: dict[str, Any] = {"DocumentUri": uri, "URI": uri, "WorkspaceFolder": templates.folders(self._root)[0]}
        if (talk := self._talk) and action.uri:
            document = talk.document(action.uri)
            span = talk.converted(document, span)
            known["version"] = document.version + (action.method == "textDocument/didChange")
        if talk and action.method == "$/cancelRequest":
            known["CancelParams"] = {"id": next(reversed(talk.session.pending["client"]), 0)}
        known |= {"Range": span, "Position": span["start"]}
        return [templates.template(self._model, method.params, known, action.optional)] if method.params else []
