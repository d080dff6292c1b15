"""`client`: does what the page asks, and tells every browser the state that results. It only reads the project."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import trio

from gateway.api import Child, GatewayError, Host, LanguageServer, UsageError, WebSocket, path_to_uri, uri_to_path
from gateway_conformance.engine.mirror import identity
from gateway_conformance.live.output import Output
from gateway_conformance.spec import templates
from gateway_conformance.spec.model import Model
from gateway_conformance.web import actions
from gateway_conformance.web.conversation import Conversation
from gateway_conformance.web.drafts import Draft, Drafts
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
        self._child: Child | None = None
        """The latest server process, also once it has ended."""
        self._drafts = Drafts()
        self._connection = self._server = self._ending = ""
        self._is_running = self._answers_itself = False
        self._news, self._attached = trio.Event(), trio.Event()

    def attach(self, host: Host) -> None:
        self._host, self._root = host, host.root
        if self._command:
            name = Path(self._command[0]).name
            program = os.path.abspath(shutil.which(self._command[0]) or self._command[0])
            self._servers = {name: LanguageServer(name=name, command=[program, *self._command[1:]], languages={})}
        with host.lease() as workspace:
            self._catalogue = workspace.descriptions(self._root)
            known = {server.name: server for server in self._catalogue}
            for name in () if self._command else self._names or known:
                try:
                    command = workspace.command(name, self._root)
                    self._servers[name] = msgspec.structs.replace(known[name], command=command)
                except GatewayError as error:
                    if self._names:
                        raise UsageError(str(error)) from None
        if not self._servers:
            raise UsageError("no server of the catalogue is installed: give a command after --")
        self._attached.set()

    async def converse(self, socket: WebSocket) -> None:
        """Serve one browser. Each action gets one `reply`, in order, after the state that it led to."""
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
                self._talk.react() if self._talk else self._changed()
                await update()
                await tell(socket, "reply", **reply)
            nursery.cancel_scope.cancel()

    def _changed(self) -> None:
        self._news.set()
        self._news = trio.Event()

    def _state(self) -> dict[str, Any]:
        state = {
            "server": self._server,
            "connection": self._connection,
            "answersItself": self._answers_itself,
            "stderr": self._child.stderr if self._child else "",
            "documents": [*map(self._document, self._drafts)],
        }
        if not (talk := self._talk):
            return state | {"stage": "stopped", "ending": self._ending, "waiting": [], "lacking": []}
        session = talk.session
        calls = itertools.islice(session.pending["server"].values(), _MOST_WAITING)
        return state | {
            "stage": talk.stage,
            "ending": f"{self._server} refused initialize: {talk.refusal}" if talk.stage == "refused" else "",
            "encoding": session.encoding,
            "waiting": [[call.line, call.method, *talk.usual_answer(call)] for call in calls],
            "lacking": [method for method in self._model.methods if session.ready and not talk.offers(method)],
        }

    def _document(self, draft: Draft) -> dict[str, Any]:
        path, talk = uri_to_path(draft.uri), self._talk
        name = str(path.relative_to(self._root)) if path and path.is_relative_to(self._root) else draft.uri
        own: dict[str, Any] = msgspec.structs.asdict(draft) | {"name": name, "version": None, "problems": []}
        if not talk or identity(draft.uri) not in talk.session.opened:
            return own | {"note": "No server has it open. Your text is kept."}
        mirror = talk.session.document(draft.uri)
        return own | {"version": mirror and mirror.version} | talk.problems.state(draft.uri)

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
            case actions.Open() | actions.Change() | actions.Close():
                return self._edit(action, self._talk if self._talk and self._talk.stage == "initialized" else None)
            case _ if self._talk:
                return self._say(self._talk, action)
            case _:
                raise GatewayError("no server is running: start one")
        return None

    def _edit(self, action: actions.Open | actions.Change | actions.Close, talk: Conversation | None) -> str:
        """Change the drafts, and tell the server if one is up. Returns the document's URI."""
        match action:
            case actions.Open(name, language):
                path, text = self._read(name)
                uri = path_to_uri(path)
                draft = self._drafts.get(uri) or self._drafts.put(uri, text, language or self._language_of(path))
                if talk:
                    talk.open(draft)
            case actions.Change(uri, revision, span, text):
                draft, text = self._drafts.named(uri), self._drafts.edit(uri, revision, span.range, text)
                if talk:
                    talk.change(draft, span.range, text)
            case actions.Close(uri):
                draft = self._drafts.named(uri)
                if talk:
                    talk.close(draft)
                self._drafts.drop(uri)
        return draft.uri

    def _say(self, talk: Conversation, action: actions.Action) -> int | None:
        """Returns the trace line of a message that was written by hand."""
        match action:
            case actions.Stop(kills):
                talk.stop(kills=kills)
            case actions.Initialize(params):
                return talk.initialize(params)
            case actions.Send(method, params, is_request):
                return talk.send(method, params, is_request=is_request)
            case actions.Answer(line, key, value):
                return talk.answer(line, key, value)
        return None

    def _named(self, name: str) -> LanguageServer:
        if name not in self._servers:
            raise GatewayError(f"there is no server {name} here, only {', '.join(self._servers)}")
        return self._servers[name]

    async def _start(self, server: LanguageServer) -> None:
        if self._is_running:
            raise GatewayError("a server is running: stop it first")
        self._is_running, self._server, self._child, started = True, server.name, None, trio.Event()
        self._host.start_soon(self._run, server, started)
        await started.wait()

    async def _run(self, server: LanguageServer, started: trio.Event) -> None:
        try:
            async with self._host.spawn(server.command, cwd=self._root, env={**os.environ, **server.env}) as child:
                self._connection = f"{server.name} #{next(self._runs)}"
                recorder = self._output.recorder(self._connection)
                recorder.listeners.append(self._feed.add)
                self._child = child
                self._talk = Conversation(server, self._root, child, recorder, self._drafts, self._changed)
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
        known = (
            server.language_of(path.name)
            for server in [*filter(None, [self._servers.get(self._server)]), *self._catalogue]
        )
        return next(filter(None, known), path.suffix.removeprefix(".").lower() or "plaintext")

    def _template(self, action: actions.Template) -> object:
        """The params, in a list; an empty one if the method takes none."""
        if (method := self._model.methods.get(action.method)) is None:
            return [{}]
        uri, span = action.uri or path_to_uri(self._root / "file"), action.span.range
        known: dict[str, Any] = {"DocumentUri": uri, "URI": uri, "WorkspaceFolder": templates.folders(self._root)[0]}
        if (talk := self._talk) and (document := talk.session.document(action.uri)):
            span = talk.converted(document, span)
            known["version"] = document.version + (action.method == "textDocument/didChange")
        if talk and action.method == "$/cancelRequest":
            known["CancelParams"] = {"id": next(reversed(talk.session.pending["client"]), 0)}
        known |= {"Range": span, "Position": span["start"]}
        return [templates.template(self._model, method.params, known, action.optional)] if method.params else []
