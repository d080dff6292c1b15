import http.client
import json
import os
import socket
import stat
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from trio_websocket import ConnectionRejected

from gateway.api import HttpRequest
from gateway.daemon.port.access import Access
from tests.daemon.serving import UPGRADE, Daemon, exchange, modern, rpc, unix_socket
from tests.support import GATEWAY, cli


def statuses(daemon, headers, query=""):
    """At every kind of door."""
    return [
        daemon.post(modern(rpc("tools/list")), headers, path=f"/mcp{query}").status,
        daemon.http("GET", f"/page/{query}", headers=headers).status,
        *(daemon.http("GET", at + query, headers=UPGRADE | headers).status for at in ("/", "/lsp/ty", "/shout")),
    ]


IN = [200, 200, 101, 101, 101]


def test_the_token_is_needed_everywhere_and_never_logged():
    with Daemon("--port", 0, "--plugins", "probe", "--log-level", "debug") as daemon:
        assert statuses(daemon, {}) == IN
        assert statuses(daemon, {"authorization": f"bearer  {daemon.token}"}) == IN
        assert statuses(daemon, {"authorization": None}, f"?token={daemon.token}") == IN
        for wrong in (None, "Bearer", "Bearer é", f"Bearer {daemon.token}x", f"Basic {daemon.token}"):
            assert statuses(daemon, {"authorization": wrong}) == [401] * 5
        for wrong in ("?token=", "?token=%ff", f"?token={daemon.token[:-1]}"):
            assert statuses(daemon, {"authorization": None}, wrong) == [401] * 5
        assert daemon.http("GET", "/nowhere", headers={"authorization": None}).status == 401
        assert daemon.http("GET", f"/page/broken?token={daemon.token}").status == 500
        assert daemon.token not in daemon.http("GET", f"/page/?token={daemon.token}").read().decode()
        with daemon.raw() as raw:
            raw.sendall(f"GET /?token={daemon.token} HTTP/nonsense\r\n\r\n".encode())
            assert raw.recv(12) == b"HTTP/1.1 400"
    assert "broken on purpose" in daemon.last_words
    assert daemon.token[:-1] not in daemon.last_words


def test_a_foreign_origin_or_host_is_refused_even_with_the_token(daemon):
    port = daemon.port
    for origin in ("http://evil.example", "null", "", f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}"):
        assert statuses(daemon, {"origin": origin}) == [403] * 5
    for host in ("evil.example", f"localhost.evil.example:{port}", "evil.example@localhost", "192.0.2.1", "[", ""):
        assert statuses(daemon, {"host": host}) == [403] * 5
    assert statuses(daemon, {"host": f"evil.example:{port}", "origin": f"http://evil.example:{port}"}) == [403] * 5
    for host in (f"127.0.0.1:{port}", f"LOCALHOST:{port}", f"[::1]:{port}", "localhost:9"):
        assert statuses(daemon, {"host": host, "origin": f"http://{host}"}) == IN


def test_off_loopback_any_address_is_ours_but_no_foreign_name():
    access = Access("0.0.0.0", "0.0.0.0", 80, False, ["https://ide.example"])
    hosts = ["192.0.2.1:80", socket.gethostname(), "ide.example", "evil.example"]
    assert [bool(access.stranger(HttpRequest("GET", "/", {}, {"host": host}))) for host in hosts] == [0, 0, 0, 1]


def test_an_allowed_origin_gets_its_preflight_and_still_needs_the_token():
    with Daemon("--port", 0, "--plugins", "probe", "--allow-origin", "HTTPS://App.example:443/") as daemon:
        page = {"origin": "https://app.example"}
        assert statuses(daemon, page) == IN
        assert statuses(daemon, page | {"authorization": None}) == [401] * 5
        preflight = daemon.http("OPTIONS", "/mcp", headers=page | {"authorization": None})
        assert (preflight.status, preflight.headers["access-control-allow-origin"]) == (204, "https://app.example")
        assert daemon.http("OPTIONS", "/mcp", headers={"origin": "https://other.example"}).status == 403


def test_no_auth_drops_the_token_alone():
    with Daemon("--port", 0, "--plugins", "probe", "--no-auth") as daemon:
        assert statuses(daemon, {"authorization": None}) == IN
        assert statuses(daemon, {"origin": "http://evil.example"}) == [403] * 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--port 0 --no-auth --host 0.0.0.0", "--no-auth on 0.0.0.0"),
        ("--stdio --no-auth", "add --port"),
        ("--port 65536", "from 0 to 65535"),
        ("--port 0 --allow-origin *", "one scheme and host"),
    ],
)
def test_wrong_options_are_refused(arguments, words):
    run = cli("serve", *arguments.split(), stdin=subprocess.DEVNULL)
    assert (run.returncode, words in run.stderr, "listening" in run.stderr) == (2, True, False)


def test_a_port_or_socket_in_use_gets_a_clear_message(daemon):
    for arguments, words in ((["--port", daemon.port], f"port {daemon.port} is in use"), (["--socket"], "already")):
        run = cli("serve", *arguments)
        assert (run.returncode, words in run.stderr, run.stderr.count("\n")) == (1, True, 1)
    assert cli("status").returncode == 0


def test_the_files_are_the_users_alone_and_the_token_lasts():
    home = Path(os.environ["GATEWAY_HOME"])
    home.chmod(0o755)
    with Daemon("--socket", "--port", 0, umask=0) as first:
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "socket", home / "token")]
        assert modes == [0o700, 0o600, 0o600]
    assert not (home / "socket").exists()
    (home / "token").write_bytes(b"\xef\xbb\xbf" + first.token.encode() + b"\r\n\r\n")
    with Daemon("--port", 0) as second:
        assert second.post(modern(rpc("tools/list")), {"authorization": f"Bearer {first.token}"}).status == 200
    (home / "token").write_text("\n")
    assert "must hold one line" in cli("serve", "--port", 0).stderr


def test_odd_bytes_end_their_own_connection_alone(daemon):
    head, upgrade = (daemon.head("GET", "/", headers).removesuffix(b"\r\n") for headers in ({}, UPGRADE))
    for data, status in [
        (b"\x16\x03\x01\x00\xff" * 9, 400),
        (b"GET /\xff HTTP/1.1\r\n\r\n", 400),
        (b"GET / HTTP/1.0\r\n\r\n", 403),
        (head + b"content-length: 999999999\r\n\r\n", 413),
        (head + b"content-length: -1\r\n\r\n", 400),
        (head + b"transfer-encoding: chunked\r\n\r\nzz\r\n", 400),
        (head + b"upgrade: websocket\r\n\r\n", 400),
        (upgrade + b"sec-websocket-protocol: \xff\r\n\r\n", 400),
        (upgrade.replace(b"version: 13", b"version: 1") + b"\r\n", 426),
        (upgrade + b"\r\n" + b"\xff" * 64, 101),
    ]:
        with daemon.raw() as raw:
            raw.sendall(data)
            assert raw.makefile("rb").read()[:12] == b"HTTP/1.1 %d" % status, data[-60:]
    for data in (
        b"\xff\xfe\n",
        b"[" * 100_000 + b"\n",
        b'{"wants": "a shell"}\n',
        json.dumps(rpc("ping")).encode() + b"\n",
    ):
        with unix_socket() as raw:
            raw.sendall(data)
            assert "not a hello" in json.load(raw.makefile())["error"]
    assert daemon.call("echo", text="alive") == "alive"
    assert "Traceback" not in daemon.log


async def test_a_root_on_the_port_can_only_narrow_the_daemons(tmp_path):
    (tmp_path / "in").mkdir()
    with Daemon("--port", 0, "--root", tmp_path / "in") as daemon:
        for query in (f"root={tmp_path}", "root=in", f"root={tmp_path}/in/none", "root=/%00", "read_only=1"):
            with pytest.raises(ConnectionRejected) as refusal:
                async with daemon.websocket(f"/mcp?{query}"):
                    pass
            assert refusal.value.status_code == 400
        async with daemon.websocket(f"/mcp?root={tmp_path}/in") as websocket:
            assert (await exchange(websocket, rpc("ping")))["result"] == {}


def test_a_subcommand_learns_an_address_that_a_browser_can_use():
    with subprocess.Popen([GATEWAY, "probe"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = urlsplit(process.stdout.readline().strip())
            assert Path(os.environ["GATEWAY_HOME"], "token").read_text().strip() not in url.query
            browser = http.client.HTTPConnection(url.netloc)
            browser.request("POST", f"{url.path}?{url.query}", "hi", {"origin": f"http://{url.netloc}"})
            assert browser.getresponse().read() == b"POST /page/ {'a': '1'} hi"
            browser.request("GET", url.path)
            assert browser.getresponse().status == 401
        finally:
            process.terminate()
