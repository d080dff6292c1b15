"""Three editors choose their ids, tokens and versions from the same few values, and a model says what each must get.

All type in one file, so the server's text is that of the last to type.
"""

import dataclasses
import itertools
import json
import random

import pytest
import trio

from gateway.lsp.editor.session import serve_editor
from gateway.runtime.tasks import Signal
from gateway.runtime.transports import Memory
from tests.test_editors import PUSH_ONLY, echoing

NAMES = [0, 1, 2, "1", "", "gateway/1", 2**31 - 1]
CANCELLED, MODIFIED = -32800, -32801


@dataclasses.dataclass(eq=False)
class Asked:
    editor: "RawEditor"
    id: int | str
    token: int | str
    mark: int
    had_the_text: bool
    servers_token: object = None
    answer: trio.Event = dataclasses.field(default_factory=trio.Event)


class RawEditor:
    def __init__(self):
        self.transport, self.far_end = Memory.pair()
        self.version, self.heard, self.expected, self._news = 0, [], [], Signal()

    def send(self, method, params, **id):
        self.transport.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}).encode())

    async def listen(self):
        while frame := await self.transport.receive():
            message = json.loads(frame)
            if "method" in message:
                self.heard.append((message["method"], message["params"]))
            else:
                self.heard.append(
                    (message["id"], message["error"]["code"] if "error" in message else message["result"])
                )
            self._news.fire()

    async def expect(self, *messages):
        self.expected += messages
        await self._news.until(lambda: len(self.heard) >= len(self.expected))
        assert self.heard == self.expected

    async def round_trip(self):
        self.send("test/nothing", {}, id="round trip")
        await self.expect(("round trip", None))


class Model:
    def __init__(self, server, core, root, nursery, chance):
        self.server, self.core, self.root, self.nursery, self.chance = server, core, root, nursery, chance
        self.uri, self.marks = (root / "a.py").as_uri(), itertools.count()
        self.editors = []
        """The last to type comes last."""
        self.running = {}
        self.cancelled, self.to_cancel = set(), set()
        self.tokens_cancelled, self.tokens_to_cancel = [], []
        server.on("initialize", lambda params: {"capabilities": {}})
        server.on("test/nothing", lambda params: None)
        server.on("textDocument/rename", self.rename)
        server.on("window/workDoneProgress/cancel", lambda params: self.tokens_cancelled.append(params["token"]))

    def rename(self, params):
        asked = self.running[params["newName"]]
        asked.servers_token = params["workDoneToken"]

        async def answer():
            try:
                await asked.answer.wait()
            except trio.Cancelled:
                self.cancelled.add(asked.mark)
                raise
            return self.edit(asked, self.server.versions[self.uri])

        return answer()

    def edit(self, asked, version):
        return {"documentChanges": [{"textDocument": {"uri": self.uri, "version": version}, "edits": [asked.mark]}]}

    def of(self, editor):
        return [asked for asked in self.running.values() if asked.editor is editor]

    async def join(self):
        self.editors.append(editor := RawEditor())
        self.nursery.start_soon(serve_editor, self.core.pool, "s", self.core.client(), editor.far_end)
        self.nursery.start_soon(editor.listen)
        editor.send("initialize", {"rootUri": self.root.as_uri(), "capabilities": PUSH_ONLY}, id=1)
        await editor.expect((1, {"capabilities": {}}))
        editor.send("initialized", {})
        item = {"uri": self.uri, "languageId": "python", "version": 0, "text": str(next(self.marks))}
        editor.send("textDocument/didOpen", {"textDocument": item})

    async def ask(self, editor, id):
        token = self.chance.choice(NAMES)
        if all(id != asked.id and token != asked.token for asked in self.of(editor)):
            mark = next(self.marks)
            self.running[mark] = Asked(editor, id, token, mark, editor is self.editors[-1])
            params = {"textDocument": {"uri": self.uri}, "newName": mark, "workDoneToken": token}
            editor.send("textDocument/rename", params, id=id)

    async def answer(self, editor, _):
        if self.of(editor):
            asked = self.running.pop(self.chance.choice(self.of(editor)).mark)
            self.server.notify("$/progress", {"token": asked.servers_token, "value": [asked.mark]})
            asked.answer.set()
            fits = asked.had_the_text and editor is self.editors[-1]
            await editor.expect(
                ("$/progress", {"token": asked.token, "value": [asked.mark]}),
                (asked.id, self.edit(asked, editor.version) if fits else MODIFIED),
            )

    async def cancel(self, editor, id):
        editor.send("$/cancelRequest", {"id": id})
        for asked in self.of(editor):
            if asked.id == id:
                self.to_cancel.add(self.running.pop(asked.mark).mark)
                await editor.expect((id, CANCELLED))
                self.server.notify("$/progress", {"token": asked.servers_token, "value": "too late"})

    async def cancel_progress(self, editor, token):
        editor.send("window/workDoneProgress/cancel", {"token": token})
        self.tokens_to_cancel += [asked.servers_token for asked in self.of(editor) if asked.token == token]

    async def type(self, editor, _):
        editor.version += self.chance.randint(1, 3)
        self.editors.sort(key=lambda each: each is editor)
        named, text = {"uri": self.uri, "version": editor.version}, str(next(self.marks))
        editor.send("textDocument/didChange", {"textDocument": named, "contentChanges": [{"text": text}]})

    async def drop(self, editor, _):
        editor.transport.close()
        self.editors.remove(editor)
        self.to_cancel |= {self.running.pop(asked.mark).mark for asked in self.of(editor)}
        await self.join()


@pytest.mark.parametrize("seed", range(3))
async def test_each_request_is_answered_once_to_its_sender_in_its_own_terms(tmp_path, seed):
    chance = random.Random(seed)
    async with echoing(tmp_path) as (server, agent), trio.open_nursery() as nursery:
        model = Model(server, agent._gateway, tmp_path, nursery, chance)
        for _ in range(3):
            await model.join()
            await model.editors[-1].round_trip()
        steps = [model.ask, model.answer, model.cancel, model.cancel_progress, model.type, model.drop]
        for step in chance.choices(steps, [12, 6, 5, 4, 4, 1], k=300):
            await step(editor := chance.choice(model.editors), chance.choice(NAMES))
            await (editor if editor in model.editors else model.editors[-1]).round_trip()
            tokens = [asked.servers_token for asked in model.running.values()]
            assert len(set(tokens)) == len(tokens)
        for editor in model.editors * 2:
            await editor.round_trip()
        assert (model.cancelled, model.tokens_cancelled) == (model.to_cancel, model.tokens_to_cancel)
        assert model.cancelled and model.tokens_cancelled
        nursery.cancel_scope.cancel()
