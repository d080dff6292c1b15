"""The page's templates and its feed, which need no browser."""

import pytest
import trio
import trio.testing

from gateway_conformance.engine.findings import Entry
from gateway_conformance.spec import templates
from gateway_conformance.spec.model import shipped
from gateway_conformance.spec.shapes import Shapes
from gateway_conformance.web import feed as feeds
from gateway_conformance.web.feed import Feed

KNOWN = {"DocumentUri": "file:///a", "URI": "file:///a"}


@pytest.mark.parametrize("optional", [False, True])
def test_every_template_has_its_type(optional):
    model, shapes = shipped(), Shapes(shipped(), {})
    types = [type for method in model.methods.values() for type in (method.params, method.result) if type]
    assert len(types) > 100
    for type in types:
        assert [*shapes.mismatches(type, templates.template(model, type, KNOWN, optional), ())] == [], type


@pytest.mark.parametrize("preset", ["everything", "static", "nothing"])
def test_every_choice_of_capabilities_has_its_type(preset, tmp_path):
    params = templates.initialize(shipped(), tmp_path, preset, "utf-8", {})
    assert [*Shapes(shipped(), {}).mismatches("InitializeParams", params, ())] == []
    assert params["capabilities"]["general"]["positionEncodings"] == ["utf-8", "utf-16"]
    assert ("dynamicRegistration" in str(params["capabilities"])) == (preset == "everything")


async def test_the_feed_keeps_the_newest_and_a_late_reader_skips_ahead(monkeypatch):
    monkeypatch.setattr(feeds, "MOST_ENTRIES", 3)
    feed = Feed(is_live=False)
    for line in range(5):
        feed.add(Entry(line, line), b"{}\n", [])
    batch = await feed.after(0)
    assert (batch.first, batch.end, batch.records[0]) == (2, 5, b"[2,2.000000,[]]\n{}\n")


async def test_a_reader_wakes_for_an_entry_from_another_thread(nursery):
    feed, woken = Feed(), trio.Event()

    async def read():
        assert (await feed.after(0)).end == 1
        woken.set()

    nursery.start_soon(read)
    await trio.testing.wait_all_tasks_blocked()
    assert not woken.is_set()
    await trio.to_thread.run_sync(feed.add, Entry(1), b"{}\n", [])
    await woken.wait()


async def test_connections_that_each_start_at_zero_follow_one_another():
    feed = Feed(is_live=False)
    for connection, t in [("a", 0), ("a", 5), ("b", 0), ("b", 1)]:
        feed.add(Entry(1, t, connection=connection), b"{}\n", [])
    assert [float(record.split(b",")[1]) for record in (await feed.after(0)).records] == [0, 5, 5, 6]
