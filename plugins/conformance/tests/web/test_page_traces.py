"""The page, in a real browser, on recorded traffic."""

import json
import os
import re
import signal
import sys

import pytest
from playwright.sync_api import expect

from plugins.conformance.tests.web.browsing import (
    Command,
    downloaded,
    eventually,
    hover,
    lines,
    log,
    methods,
    opened,
    opening,
    rows,
    write_trace,
)
from tests.support import cli, shared

HOVER, LOG = "textDocument/hover", "window/logMessage"
TRAFFIC = [
    *opening(),
    (1.0, "client", hover(1)),
    (1.1, "client", hover("1")),
    (1.2, "server", {"id": 1, "method": "window/showMessageRequest", "params": {"type": 3, "message": "go on?"}}),
    (1.25, "server", {"id": "1", "result": {"contents": {"kind": "markdown", "value": 7}}}),
    (1.3, "client", {"id": 1, "result": None}),
    (3.0, "server", {"id": 1, "result": {"contents": 'says "café"'}}),
    (3.1, "client", hover(2)),
    (3.2, "client", hover(3)),
    (3.3, "server", {"id": 3, "error": {"code": -32803, "message": "no"}}),
    (3.4, "server", {"method": LOG, "params": {"type": 3}}),
    (3.5, "client", {"id": 4, "method": "workspace/symbol", "params": {"query": "total"}}),
    (3.6, "server", {"id": 4, "result": []}),
]


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "trace.jsonl", TRAFFIC)


def test_each_request_is_paired_with_its_own_response_and_its_time(page, trace):
    with opened(page, trace):
        times = ["100 ms", "", "", "2.00 s", "150 ms", "100 ms", "unanswered", "✕ 100 ms", "", "100 ms", ""]
        expect(page.locator("#rows .took")).to_have_text(times)
        expect(page.locator("#legend span")).to_have_text(["4 quick", "1 slow", "1 failed", "1 unanswered"])
        rows(page).nth(3).click()
        expect(page.locator("#detail h3")).to_contain_text(["from the clientline 5", "from the serverline 10"])


def test_a_bar_of_the_timeline_leads_to_its_request(page, trace):
    with opened(page, trace):
        width = page.locator("#timeline").bounding_box()["width"]
        page.locator("#timeline").click(position={"x": width - 40, "y": 9})
        expect(page.locator("#detail")).to_contain_text("id 2 · never answered")
        page.locator("#timeline").click(position={"x": width * 0.6, "y": 30})
        expect(page.locator("#detail")).to_contain_text("id 1 · answered after 2.00 s")


def test_filters(page, trace):
    cases = [
        ({"side": "server"}, [7, 14]),
        ({"method": "HOVER"}, [5, 6, 11, 12]),
        ({"method": "initialize"}, [1]),
        ({"severity": "error"}, [6, 14]),
        ({"severity": "any", "side": "server"}, [6, 14]),
        ({"severity": "warning"}, [15]),
        ({"severity": "error", "method": "hover"}, [6]),
        ({"outcome": "slow"}, [5]),
        ({"outcome": "unanswered"}, [11]),
        ({"outcome": "failed"}, [12]),
        ({"text": '"CAFÉ"'}, [5]),
        ({"text": "total"}, [4, 15]),
        ({"text": "wrong-type"}, [6]),
        ({"text": ".*"}, []),
    ]
    with opened(page, trace):
        for filters, expected in cases:
            page.get_by_role("button", name="Clear").click()
            expect(rows(page)).to_have_count(11)
            for name, value in filters.items():
                field = page.locator(f"#filters [name={name}]")
                field.fill(value) if name in ("text", "method") else field.select_option(value)
            expect(lines(page), str(filters)).to_have_text([*map(str, expected)])
        expect(page.locator("#empty")).to_have_text("No message passes the filters.")


def test_a_finding_stands_at_its_field_with_its_rule(page, trace):
    (rule,) = json.loads(cli("conformance", "rules", "--json", "wrong-type").stdout)
    with opened(page, trace):
        expect(page.locator("#totals span")).to_have_text(["2 errors", "1 warning"])
        page.get_by_role("button", name=f"{HOVER}, line 8").click()
        expect(page.locator(".marked")).to_have_text("value: 7")
        card = page.locator("article:last-child .marked + .finding")
        expect(card).to_contain_text("wrong-type by the server")
        expect(card).to_contain_text(rule["explanation"].replace("`", ""))
        expect(card.get_by_role("link")).to_have_attribute("href", rule["spec"])

        rows(page).filter(has_text=LOG).click()
        expect(page.locator(".marked")).to_have_text("message: missing")


def test_a_finding_deep_in_a_large_message_is_in_sight(page, tmp_path):
    contents = [*["fine"] * 4000, {"language": "c", "value": 10**20 + 1}, *["fine"] * 1000]
    traffic = [*opening(), (1, "client", hover(1)), (2, "server", {"id": 1, "result": {"contents": contents}})]
    with opened(page, write_trace(tmp_path / "large.jsonl", traffic)):
        page.keyboard.press("n")
        expect(page.locator(".marked")).to_have_text("value: 100000000000000000001")
        expect(page.locator(".finding")).to_be_in_viewport()
        assert page.locator(".leaf").count() < 200
        page.get_by_role("button", name="… 3,900 more").click()
        expect(page.get_by_role("button", name="… 3,800 more")).to_be_visible()


def test_a_recorded_message_is_shown_as_it_was_written(page, trace):
    written = '"params": {"type": 3.50, "type": 1e400}'
    trace.write_text(trace.read_text().replace('"params": {"type": 3}', written))
    with opened(page, trace):
        rows(page).filter(has_text=LOG).click()
        expect(page.locator("#detail .leaf")).to_contain_text(["type: 3.50", "type: 1e400"])
        assert written in downloaded(page).read_text()


def test_a_request_whose_response_may_have_been_too_large_is_not_called_unanswered(page, trace):
    trace.write_text(trace.read_text().replace('"event": "closed"', '"event": "too-large", "side": "server"'))
    with opened(page, trace):
        expect(page.locator("#notice")).to_contain_text("over our limit of 64 MiB")
        expect(page.locator("#rows .took").nth(6)).to_have_text("unknown")


def test_markup_stays_text(page, tmp_path):
    markup = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
    traffic = [
        *opening(f"{markup}\n"),
        (1, "server", log(markup)),
        (2, "client", {"id": markup, "method": markup, "params": {markup: markup}}),
        (3, "server", {"method": LOG, "params": {"type": markup, "message": ""}}),
    ]
    names = [write_trace(tmp_path / name, traffic) for name in ("<img src=x onerror=ran=1>.jsonl", "other.jsonl")]
    with opened(page, *names):
        scripts = page.locator("script").count()
        page.get_by_label("Connection").select_option(index=1)
        expect(rows(page)).to_have_count(7)
        expect(rows(page).nth(3)).to_contain_text(markup)
        for index in (2, 3, 4, 5):
            rows(page).nth(index).click()
            expect(page.locator("#detail h3").first).to_contain_text(f"line {index + 2}")
            expect(page.locator("#detail")).to_contain_text(markup)
            assert (page.locator("img").count(), page.locator("script").count()) == (0, scripts)
        expect(page.locator("#title")).to_contain_text(names[0].name)
        assert page.evaluate("window.ran") is None


def test_all_of_it_works_from_the_keyboard(page, trace):
    with opened(page, trace):
        chosen = page.locator("[aria-selected=true] .number")
        steps = {"ArrowDown": 1, "j": 3, "End": 17, "k": 15, "Home": 1, "n": 6, "p": 15, "PageUp": 1, "PageDown": 17}
        for key, line in steps.items():
            page.keyboard.press(key)
            expect(chosen, key).to_have_text(str(line))
        page.keyboard.type("/go on")
        page.keyboard.press("Enter")
        expect(lines(page)).to_have_text(["7"])
        for key in ("Home", "Enter", "Tab", "Tab"):
            page.keyboard.press(key)
            expect(page.locator("#detail")).to_contain_text("go on?")
        page.keyboard.press("Enter")
        expect(page.locator("#detail").get_by_text("go on?")).to_be_hidden()
        page.keyboard.press("Escape")
        expect(page.locator("#list")).to_be_focused()
        page.keyboard.press("f")
        expect(page.locator("#detail .finding")).to_have_count(3)
        page.keyboard.press("?")
        expect(page.locator("#keys")).to_be_visible()


@pytest.mark.skipif(bool(os.environ.get("FIREFOX")), reason="Playwright cannot change the colour scheme of Firefox")
def test_light_and_dark_follow_the_system(page, trace):
    with opened(page, trace):
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_a_recording_of_a_real_editor_is_shown_and_downloaded_with_the_findings_of_check(page):
    def findings(path):
        found = json.loads(cli("conformance", "check", "--format", "json", path).stdout)
        return [(each["rule"], each["severity"], each["path"]) for each in found]

    recording = shared("traces/lsp-mode--rust-analyzer.jsonl")
    expected = findings(recording)
    with opened(page, recording):
        errors = sum(severity == "error" for _, severity, _ in expected)
        expect(page.locator("#totals")).to_have_text(f"{errors} errors{len(expected) - errors} warnings")
        assert findings(downloaded(page)) == expected


def test_the_choice_of_connection_narrows_the_list_and_the_download(page, trace, tmp_path):
    other = write_trace(tmp_path / "other.jsonl", opening(), ends=False)
    with opened(page, trace, other, "--ignore", "wrong-type"):
        expect(page.locator("#notice")).to_contain_text("other.jsonl is cut off")
        expect(page.locator("#totals span")).to_have_text(["1 error", "1 warning"])
        page.get_by_label("Connection").select_option(label="other.jsonl")
        expect(methods(page)).to_have_text(["initialize", "initialized", "textDocument/didOpen"])
        start, *entries = map(json.loads, downloaded(page).read_text().splitlines())
        assert (start["event"], [entry["connection"] for entry in entries]) == ("start", ["other.jsonl"] * 4)


def test_of_50000_messages_only_those_in_sight_are_in_the_document(page, tmp_path):
    traffic = [*opening(), *((1 + n / 100, "server", log(f"note {n}.")) for n in range(50_000))]
    with opened(page, write_trace(tmp_path / "long.jsonl", traffic)):
        expect(page.locator("#count")).to_have_text("50,004 rows · 50,005 trace lines")
        page.keyboard.press("End")
        expect(rows(page).filter(has_text="note 49999.")).to_be_in_viewport()
        assert rows(page).count() < 50
        for top in (1000, 1003, 998, 1020):  # A short way moves lines, and a long one writes over them.
            page.evaluate("(top) => { byId('list').scrollTop = top * 26 }", top)
            expect(lines(page).first).to_have_text(str(top - 2))
            numbers = [*map(int, lines(page).all_text_contents())]
            tops = rows(page).evaluate_all("(rows) => rows.map((row) => row.offsetTop / 26 + 2)")
            assert numbers == tops == [*range(top - 2, top - 2 + len(numbers))]
        page.get_by_label("Text", exact=True).fill("note 31415.")
        expect(lines(page)).to_have_text(["31420"])


def test_open_starts_a_browser_without_the_token_on_its_command_line(page, trace, tmp_path):
    seen, browser = tmp_path / "seen", tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys\nprint(*sys.argv[1:], file=open({str(seen)!r}, 'w'))\n")
    browser.chmod(0o700)
    with Command("conformance", "check", "--open", trace, env=os.environ | {"BROWSER": str(browser)}) as check:
        eventually(lambda: seen.exists() and seen.read_text().endswith("\n"))
        assert check.url.partition("token=")[2] not in seen.read_text()
        page.goto(seen.read_text().strip(), wait_until="commit")
        expect(rows(page)).to_have_count(11)
        check.process.send_signal(signal.SIGINT)
        assert re.search(rb"2 errors, 1 warning\n$", check.process.stdout.read())
        assert check.process.wait() == 1
