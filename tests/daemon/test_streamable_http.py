"""What the official suite (`make check-mcp`) leaves out."""

import json

from tests.daemon.serving import daemons, events, eventually, modern, rpc, text_of, tool


def test_a_session_begins_and_ends(daemon):
    assert daemon.post(rpc("tools/list")).status == 400
    assert daemon.post(rpc("tools/list"), {"mcp-session-id": "made-up"}).status == 404
    assert daemon.http("GET", "/mcp").status == 405
    session = daemon.session()
    assert daemon.post(rpc("notifications/initialized", id=None), session).status == 202
    assert daemon.post(rpc("ping"), session | {"mcp-protocol-version": "1999-01-01"}).status == 400
    stream = daemon.http("GET", "/mcp", headers=session)
    running = daemon.begin_post(tool("hold", gate="a"), session)
    daemon.call("hold", gate="a entered")
    assert daemon.http("DELETE", "/mcp", headers=session).status == 200
    assert list(events(stream)) == list(events(running.getresponse())) == []
    assert daemon.post(rpc("ping"), session).status == 404
    eventually(lambda: not daemons()[0]["clients"])


def test_root_log_level_and_subscriptions_belong_to_each_session(daemon, tmp_path):
    (tmp_path / "a é").mkdir()
    one, two = daemon.session(f"/mcp?root={tmp_path}/a%20%C3%A9"), daemon.session()
    roots = [json.loads(text_of(json.load(daemon.post(tool("who"), each))))["root"] for each in (one, two)]
    assert roots == [f"{tmp_path}/a é", str(tmp_path)]
    daemon.post(rpc("logging/setLevel", {"level": "info"}), one)
    assert [len(list(events(daemon.post(tool("say"), each)))) for each in (one, two)] == [2, 1]
    daemon.post(rpc("resources/subscribe", {"uri": "probe://watched"}), one)
    daemon.call("touch")  # Before any stream is open.
    streams = [daemon.http("GET", "/mcp", headers=each) for each in (one, two)]
    for each in (one, two):
        daemon.http("DELETE", "/mcp", headers=each)
    assert [[message["params"] for message in events(each)] for each in streams] == [[{"uri": "probe://watched"}], []]


def test_hanging_up_cancels_a_modern_request_and_not_a_legacy_one(daemon):
    for gate, connection in [
        ("legacy", daemon.begin_post(tool("hold", gate="legacy"), daemon.session())),
        ("modern", daemon.begin_post(modern(tool("hold", gate="modern")))),
    ]:
        daemon.call("hold", gate=f"{gate} entered")
        connection.close()
    daemon.call("hold", gate="modern cancelled")
    daemon.call("release", gate="legacy")
    assert daemon.call("hold", gate="legacy passed") == "legacy passed"


def test_a_batch_is_taken_in_the_one_revision_that_has_them(daemon):
    batch = [tool("echo", id=1, text="a"), rpc("notifications/initialized", id=None), tool("echo", id=2, text="b")]
    answers = json.load(daemon.post(batch, daemon.session(protocolVersion="2025-03-26")))
    assert sorted(map(text_of, answers)) == ["a", "b"]
    assert daemon.post(batch, daemon.session()).status == 400


def test_bad_bodies_get_errors_and_the_session_goes_on(daemon):
    session = daemon.session()
    for body in (b"", b"{", b"\xff", b"7", b"{}", b"[]", b"[" * 100_000, b'{"method": "ping", "id": null}'):
        for headers in (session, {}):
            response = daemon.post(body, headers)
            assert (response.status, json.load(response)["error"]["code"] in (-32700, -32600)) == (400, True)
    assert daemon.post(rpc("ping"), session | {"content-type": "text/plain"}).status == 415
    saved_by_hand = b"\xef\xbb\xbf" + json.dumps(rpc("ping"), indent=2).replace("\n", "\r\n").encode()
    assert json.load(daemon.post(saved_by_hand, session | {"content-type": "Application/JSON; charset=utf-8"}))["id"]


def test_a_client_that_takes_only_json_gets_the_result_alone(daemon):
    session = daemon.session()
    daemon.post(rpc("logging/setLevel", {"level": "info"}), session)
    assert "result" in json.load(daemon.post(tool("say"), session | {"accept": "application/json"}))


def test_requests_sent_ahead_on_one_connection_are_answered_in_order(daemon):
    head = f"host: localhost\r\nauthorization: Bearer {daemon.token}\r\n"
    with daemon.raw() as raw:
        raw.sendall(
            f"HEAD /page/1 HTTP/1.1\r\n{head}\r\nGET /page/2 HTTP/1.1\r\n{head}connection: close\r\n\r\n".encode()
        )
        answers = raw.makefile("rb").read()
    assert (answers.count(b"200 OK"), b"/page/1" in answers, answers.endswith(b"GET /page/2 {} ")) == (2, False, True)


def test_a_legacy_question_goes_out_on_the_calls_own_stream(daemon):
    session = daemon.session(capabilities={"elicitation": {}})
    stream = events(daemon.post(tool("confirm", what="really?"), session))
    question = next(stream)
    assert (question["method"], question["params"]["message"]) == ("elicitation/create", "really?")
    assert daemon.post({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}, session).status == 202
    assert [text_of(message) for message in stream] == ["decline"]


def test_a_modern_question_ends_the_request_and_its_state_fits_that_call_alone(daemon):
    def post(what, in_nursery=False, **more):
        message = modern(tool("confirm", what=what, in_nursery=in_nursery), elicitation={})
        return json.load(daemon.post(message | {"params": message["params"] | more}))

    asked = post("one file")["result"]
    assert asked["resultType"] == post("one file", in_nursery=True)["result"]["resultType"] == "input_required"
    answers = {"inputResponses": {key: {"action": "accept"} for key in asked["inputRequests"]}}
    assert text_of(post("one file", requestState=asked["requestState"], **answers)) == "accept"
    assert "from another call" in post("all files", requestState=asked["requestState"], **answers)["error"]["message"]


def test_a_client_is_asked_only_in_a_mode_that_it_has_declared(daemon):
    response = daemon.post(modern(tool("confirm", what="?", mode="url"), elicitation={}))
    needed = json.load(response)["error"]["data"]["requiredCapabilities"]
    assert (response.status, needed) == (400, {"elicitation": {"url": {}}})
    assert daemon.post(modern(tool("confirm", what="?"), elicitation={"url": {}})).status == 400
    assert "capability elicitation" in text_of(json.load(daemon.post(tool("confirm", what="?"), daemon.session())))


def test_a_modern_client_names_its_project_by_its_roots(daemon, tmp_path):
    (project := tmp_path / "project").mkdir()
    message = modern(tool("who"), roots={})
    assert json.load(daemon.post(message))["result"]["inputRequests"]["roots"]["method"] == "roots/list"
    message["params"]["inputResponses"] = {"roots": {"roots": [{"uri": project.as_uri()}]}}
    assert json.loads(text_of(json.load(daemon.post(message))))["root"] == str(project)
