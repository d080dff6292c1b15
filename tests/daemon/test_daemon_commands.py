import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.cli.setup.service import units
from gateway.testing import write_files
from tests.daemon.serving import Daemon, configure, daemons, eventually
from tests.support import GATEWAY, REPOSITORY, McpProcess, cli, descendants, program, survivors


def test_without_options_stdin_decides():
    any_port = "import gateway.cli, gateway.cli.serve as serve; serve.DEFAULT_PORT = 0; gateway.cli.main()"
    controller, terminal = os.openpty()
    for stdin in (subprocess.DEVNULL, terminal):
        with subprocess.Popen([sys.executable, "-c", any_port, "serve"], stdin=stdin, stderr=subprocess.PIPE) as daemon:
            schemes = {daemon.stderr.readline().partition(b":")[0] for _ in range(2)}
            assert "stopped" in cli("stop").stdout
        assert (schemes, daemon.returncode) == ({b"listening on http", b"listening on unix"}, 0)
    os.close(controller)
    os.close(terminal)
    on_a_pipe = cli("serve", input="")
    assert (on_a_pipe.returncode, on_a_pipe.stderr) == (0, "")


def test_call_and_tools_use_a_running_daemon_and_start_none(tmp_path):
    configure('plugins = ["probe"]')
    assert cli("call", "who").returncode == 0
    assert daemons() == []
    with Daemon("--socket", "--plugins", "probe,official") as daemon:
        seen = json.loads(cli("call", "who", "--server", "ty", cwd=tmp_path).stdout)
        assert (seen["pid"], seen["root"], seen["use"]) == (daemon.process.pid, str(tmp_path), ["ty"])
        assert json.loads(cli("call", "who", "--plugins", "probe").stdout)["pid"] != daemon.process.pid
        listed = cli("tools", "--read-only").stdout
        assert [line for line in listed.splitlines() if not line.startswith(" ")] == ["who()", "say()"]
        assert cli("call", "say", "--log-level", "info").stderr == "info: said\n"
        assert [cli("call", name).returncode for name in ("test_error_handling", "nothing")] == [1, 2]


def test_status_shows_all_and_stop_ends_all(tmp_path):
    assert (cli("status").returncode, cli("status", "--json").stdout, cli("stop").returncode) == (1, "[]\n", 0)
    (tmp_path / "a.py").write_text("a = 1\n")
    with McpProcess("mcp", "--server", "ty", cwd=tmp_path) as agent:
        agent.initialize()
        agent.call("get_outline", file_path="a.py")
        (daemon,) = json.loads(cli("status", "--json").stdout)
        (server,) = daemon["servers"]
        assert daemon["clients"] == [{"name": "test", "protocol": "mcp", "via": "socket", "roots": [str(tmp_path)]}]
        assert (daemon["memory_mb"] > 5, server["memory_mb"] > 5) == (True, True)
        text = cli("status").stdout
        assert f"1 client\n  test: mcp over socket, in {tmp_path}\n1 server\n  ty in {tmp_path}: ready, pid " in text
        children = descendants(daemon["pid"])
        assert cli("stop").stdout == f"stopped the daemon with pid {daemon['pid']}\n"
        assert (server["pid"] in children, survivors({daemon["pid"], *children}, 30)) == (True, set())
        assert (cli("status").returncode, agent.process.poll()) == (1, None)


def test_a_daemon_that_fails_to_answer_hides_no_other():
    with (
        socket.create_server(f"{os.environ['GATEWAY_HOME']}/socket-odd", family=socket.AF_UNIX) as odd,
        Daemon("--socket") as daemon,
    ):
        for command in ("status", "stop"):
            run = subprocess.Popen([GATEWAY, command], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            with odd.accept()[0] as connection:
                connection.sendall(b'{"error": "out of order"}\n')
                said, complained = run.communicate()
            assert f"pid {daemon.process.pid}" in said
            assert (run.returncode, complained) == (1, "gateway: socket-odd: out of order\n")


def test_servers_are_capped_and_stop_when_idle(tmp_path):
    write_files(tmp_path, {"a/m.py": "", "b/m.py": ""})

    def servers_after_asking_in(name):
        assert cli("call", "get_outline", "file_path=m.py", "--server", "ty", cwd=tmp_path / name).returncode == 0
        return daemons()[0]["servers"]

    configure("max_servers = 1")
    with Daemon("--socket"):
        (first,), (second,) = map(servers_after_asking_in, "ab")
        assert (second["root"], survivors([first["pid"]], 30)) == (str(tmp_path / "b"), set())
    configure("server_idle_seconds = 4")
    with Daemon("--socket") as daemon:
        servers_after_asking_in("a")
        eventually(lambda: not daemons()[0]["servers"] and not descendants(daemon.process.pid))


def test_doctor_really_starts_each_server(tmp_path):
    shim = "#!/bin/sh\necho \"error: Unknown binary 'rust-analyzer' in official toolchain\" >&2\nexit 1\n"
    write_files(tmp_path, {"bin/rust-analyzer": shim, "p/a.py": "", "p/README.md": "", "p/.gitignore": "*.java\n"})
    write_files(tmp_path, {"p/Ignored.java": ""})
    (tmp_path / "bin/rust-analyzer").chmod(0o755)
    env = os.environ | {"PATH": str(tmp_path / "bin")}

    def examined():
        run = cli("doctor", "--json", cwd=tmp_path / "p", env=env)
        return run.returncode, {each["name"]: each["state"] for each in json.loads(run.stdout)["servers"]}

    assert examined() == (0, {"ty": "works", "marksman": "missing"})
    write_files(tmp_path, {"p/a.rs": "", "p/a.go": ""})
    assert examined() == (1, {"ty": "works", "marksman": "missing", "rust-analyzer": "fails", "gopls": "missing"})
    text = cli("doctor", cwd=tmp_path / "p", env=env).stdout
    assert f"\nconfiguration: {os.environ['GATEWAY_HOME']}/gateway.toml (there is none)\n" in text
    assert all(
        words in text for words in ("Unknown binary", "rustup component add", "gateway install gopls", "; optional")
    )
    assert cli("doctor", cwd="/").returncode == 2


def verified(*files, runtime):
    env = os.environ | {"XDG_RUNTIME_DIR": str(runtime)}
    run = subprocess.run([program("systemd-analyze"), "--user", "verify", *files], env=env, capture_output=True)
    return run.returncode, [line for line in run.stderr.splitlines() if b"gateway" in line]


def test_the_units_in_conf_are_valid_and_current(tmp_path):
    command, path = "/usr/bin/env gateway serve --socket --port 7431", "PATH=%h/.local/bin:/usr/local/bin:/usr/bin:/bin"
    expected = units(command, path, "%h/.local/state/gateway/socket")
    assert {name: (REPOSITORY / "conf" / name).read_text() for name in expected} == expected
    assert verified(*(REPOSITORY / "conf" / name for name in expected), runtime=tmp_path) == (0, [])


def test_service_install_writes_the_right_paths(tmp_path):
    program("systemd-analyze")
    (odd := tmp_path / "a b%c").mkdir()
    (odd / "gateway").symlink_to(GATEWAY)
    (odd / '$x "y".toml').touch()
    command = [odd / "gateway", "service", "install", "--port", "7000", "--config", '$x "y".toml']
    subprocess.run(command, cwd=odd, check=True)
    folder, home = Path(os.environ["XDG_CONFIG_HOME"], "systemd/user"), os.environ["GATEWAY_HOME"]
    service, escaped = (folder / "gateway.service").read_text(), f"{tmp_path}/a b%%c"
    assert f'="{escaped}/gateway" serve --socket --port 7000 --config "{escaped}/$$x \\"y\\".toml"\n' in service
    assert f"GATEWAY_HOME={home}\n" in service
    assert f"ListenStream={home}/socket\n" in (folder / "gateway.socket").read_text()
    assert verified(*folder.iterdir(), runtime=tmp_path) == (0, [])
    assert cli("service", "install").returncode == 0
    (folder / "gateway.service").write_text("# Mine.\n")
    assert (cli("service", "install").returncode, (folder / "gateway.service").read_text()) == (1, "# Mine.\n")


def test_the_daemon_takes_its_socket_from_systemd():
    path = Path(os.environ["GATEWAY_HOME"], "socket")
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        activate = 'exec 3<&0 </dev/null; LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve --socket'
        with subprocess.Popen(["sh", "-c", activate, GATEWAY], stdin=listener) as daemon:
            try:
                assert [(each["pid"], each["on_demand"]) for each in daemons()] == [(daemon.pid, False)]
            finally:
                daemon.terminate()
        assert (daemon.returncode, path.exists()) == (0, True)


def test_call_prints_what_the_locale_lacks_as_escapes():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with Daemon("--socket", "--plugins", "probe"):
        assert cli("call", "quote", env=env).stdout == "\\u2018\n"


def test_a_daemon_outlives_its_working_directory(tmp_path):
    (tmp_path / "gone").mkdir()
    with Daemon("--socket", "--plugins", "probe", cwd=tmp_path / "gone"):
        (tmp_path / "gone").rmdir()
        assert cli("call", "echo", "text=alive").stdout == "alive\n"


def test_the_ports_libraries_are_imported_only_for_a_port():
    script = "import sys, gateway.cli\ntry: gateway.cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", script, "serve", "--stdio", "--socket"], input=b"", capture_output=True)
    assert {b"trio", b"h11", b"trio_websocket"} & set(run.stderr.split()) == {b"trio"}


def test_call_never_alters_an_argument():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli("call", "echo", "text=é", "--plugins", "probe", env=env).stdout == "\\xe9\n"
    refused = cli("call", "echo", "text=\udce9", "--plugins", "probe", env=env)
    assert (refused.returncode, "is not UTF-8" in refused.stderr) == (2, True)


def test_a_hang_up_ends_the_daemon_unless_it_runs_under_nohup():
    with Daemon("--socket", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as daemon:
        daemon.process.send_signal(signal.SIGHUP)
        assert daemon.process.wait(60) == 0
    with Daemon("--socket", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as daemon:
        daemon.process.send_signal(signal.SIGHUP)
        assert "stopped" in cli("stop").stdout


SANDBOXES = {
    "none can be made": """
        import socket

        class Denied(socket.socket):
            def __init__(self, family=-1, type=-1, proto=-1, fileno=None):
                if fileno is None:
                    raise PermissionError(1, "Operation not permitted")
                super().__init__(family, type, proto, fileno)

        socket.socket = Denied
        """,
    "none can be used": """
        import socket

        def deny(*arguments):
            raise PermissionError(1, "Operation not permitted")

        socket.socket.connect = socket.socket.setsockopt = socket.socket.send = deny
        """,
}


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_where_the_socket_is_denied_a_call_runs_alone(tmp_path, sandbox):
    project = {"shop.py": "def total(count: int) -> int:\n    return count\n", "view.py": "from shop import total\n"}
    write_files(tmp_path, project | {"sandbox/sitecustomize.py": SANDBOXES[sandbox]})
    with Daemon("--socket"):
        env = os.environ | {"PYTHONPATH": "sandbox"}
        run = cli("call", "find_references", "symbol=total", "--server", "ty", cwd=tmp_path, env=env)
        assert [daemon["servers"] for daemon in daemons()] == [[]]
    lines = ["shop.py:1:5: def total(count: int) -> int:", "view.py:1:18: from shop import total"]
    assert (run.stdout.splitlines(), run.stderr) == ([*lines, "2 references in 2 files"], "")
