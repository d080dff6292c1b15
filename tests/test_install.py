"""`gateway install`, with the real pip and a wheel of our own. `make tools` runs it against the registries."""

import os
import signal
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from gateway.languages.catalogue import catalogue
from gateway.testing import write_files
from tests.daemon.serving import eventually
from tests.support import GATEWAY, McpProcess, cli, descendants, survivors

SERVER = f"import os\ndef main():\n    os.execv({str(Path(sys.executable).with_name('ty'))!r}, ['ty', 'server'])\n"
DYING = "def main():\n    raise SystemExit('no licence')\n"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A project whose server is described with a package. The data folder's name needs quotes."""
    monkeypatch.setenv("GATEWAY_DATA", str(tmp_path / "the user's data"))
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": tmp_path.as_uri()}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    for version, code in [(1, SERVER), (2, DYING)]:
        with zipfile.ZipFile(tmp_path / f"toy-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("toy.py", code)
            for name, text in {
                "METADATA": f"Metadata-Version: 2.1\nName: toy\nVersion: {version}\n",
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "entry_points.txt": "[console_scripts]\ntoy-server = toy:main\n",
                "RECORD": "",
            }.items():
                wheel.writestr(f"toy-{version}.dist-info/{name}", text)
    describe('pypi = ["toy==1"], megabytes = 7, licence = "Toy terms"')
    write_files(tmp_path / "shop", {"a.py": "def total(): ...\n"})
    return tmp_path / "shop"


def describe(packages, before=""):
    text = f'[servers.toy]\ncommand = ["toy-server"]\nextensions = ["py"]\npackages = {{ {packages} }}\n'
    Path(os.environ["GATEWAY_HOME"], "gateway.toml").write_text(before + text)


def stored():
    data = Path(os.environ["GATEWAY_DATA"])
    return sorted(f"{path.parent.name}/{path.name.rpartition('-')[0] or path.name}" for path in data.glob("*/*"))


def test_a_lacking_server_is_installed_found_at_once_kept_through_a_bad_upgrade_and_removed(shop):
    with McpProcess("serve", cwd=shop) as agent:
        agent.initialize()
        assert "install it with `gateway install toy`" in agent.call("get_outline", file_path="a.py")
        assert stored() == []
        run = cli("install", cwd=shop)
        assert (run.returncode, run.stdout.splitlines()[1:]) == (
            0,
            [
                "  toy: toy==1 from PyPI; about 7 MB on the disk; not open source: Toy terms",
                "toy: installed, and it starts",
            ],
        )
        assert "Successfully installed toy-1" in run.stderr
        assert "def total" in agent.call("get_outline", file_path="a.py")
    assert cli("install", cwd=shop).stdout == "this project lacks no server that it needs\n"
    describe('pypi = ["toy==1"]', "deadline = 0.001\n")  # A first start may take longer than a call.
    assert cli("install", "toy", cwd=shop).stdout == "toy has been fetched already\ntoy: installed, and it starts\n"

    describe('pypi = ["toy==2"]')
    run = cli("install", "toy", cwd=shop)
    assert run.returncode == 1 and "toy was not installed: toy could not start" in run.stderr
    assert run.stderr.endswith("  no licence\n") and stored() == ["packages/toy-1", "servers/toy"]
    assert "def total" in cli("call", "get_outline", "file_path=a.py", cwd=shop).stdout

    describe('pypi = ["toy==1"]')
    next(Path(os.environ["GATEWAY_DATA"]).glob("packages/*/pypi/lib/*/site-packages/toy.py")).unlink()
    assert cli("install", "toy", cwd=shop).stderr.endswith("first run `gateway install --remove toy`\n")

    assert cli("install", "--remove", "toy", "other", cwd=shop).returncode == 2
    assert cli("install", "--remove", "toy", cwd=shop).stdout == "removed toy\n"
    assert stored() == []


def test_an_upgrade_ends_the_old_process_whose_files_it_deletes_also_behind_a_symlink(shop):
    def install(version):
        describe(f'npm = ["toy@{version}"]')
        lines = (
            f"#!/bin/sh\\necho {version} >>{shop}/../started\\nexec {Path(sys.executable).with_name('ty')} server\\n"
        )
        then = f"mkdir -p node_modules/.bin; cd node_modules/.bin; printf '{lines}' >toy-server; chmod +x toy-server"
        assert cli("install", "toy", cwd=shop, env=npm(shop, then)).returncode == 0

    Path(os.environ["GATEWAY_DATA"]).mkdir()
    Path(os.environ["GATEWAY_DATA"], "packages").symlink_to(tempfile.mkdtemp(dir=shop.parent))
    install(1)
    config = shop.with_name("agent.toml")
    config.write_text(Path(os.environ["GATEWAY_HOME"], "gateway.toml").read_text())
    with McpProcess("serve", "--config", config, cwd=shop) as agent:
        agent.initialize()
        assert "def total" in agent.call("get_outline", file_path="a.py")
        install(2)
        assert "total" in agent.call("get_info_on_location", file_path="a.py", line=1, column=5)
    assert shop.with_name("started").read_text().split() == ["1", "1", "2", "2"]


def stuck_npm(shop, then):
    describe('npm = ["toy@1"]')
    return npm(shop, then)


def npm(shop, then):
    """The environment of a machine whose npm writes a file, and then does that."""
    scripts = {"node": "#!/bin/sh\necho v99.0.0\n", "npm": f"#!/bin/sh\ntouch half {shop}/begun\n{then}\n"}
    write_files(folder := shop.with_name("bin"), scripts)
    for name in scripts:
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.defpath}"}


def test_a_failed_download_leaves_nothing_and_stops_no_other(shop):
    run = cli("install", "toy", "yaml", "zls", cwd=shop, env=stuck_npm(shop, "echo no network; exit 3"))
    assert run.returncode == 1 and stored() == [] and run.stderr.count("no network") == 2
    assert run.stderr.splitlines()[-3:] == [
        "gateway: zls has no packages to install: get it from https://github.com/zigtools/zls/releases",
        "gateway: toy was not installed: npm exited with status 3",
        "gateway: yaml was not installed: npm exited with status 3",
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_leaves_no_server_and_no_process(shop, how):
    env = stuck_npm(shop, "sleep 600")
    with subprocess.Popen([GATEWAY, "install"], cwd=shop, env=env, stderr=subprocess.PIPE, text=True) as process:
        eventually((shop / "begun").exists)
        children = descendants(process.pid)
        process.send_signal(how)
        assert process.stderr.read().endswith("toy was not installed: interrupted\n") == (how is signal.SIGINT)
    assert children and not survivors(children)
    assert stored() == ([] if how is signal.SIGINT else ["packages/toy-1"])
    assert "toy-server was not found" in cli("doctor", cwd=shop).stdout
    cli("install", "yaml", cwd=shop, env=stuck_npm(shop, "exit 1"))
    assert stored() == []


def test_the_users_own_files_are_never_touched(shop):
    write_files(Path(os.environ["GATEWAY_DATA"]), {"packages/web/index.ts": ""})
    cli("install", cwd=shop, env=stuck_npm(shop, "exit 1"))
    assert stored() == ["packages/web"]
    config = Path(os.environ["GATEWAY_HOME"], "gateway.toml")
    config.write_text(config.read_text().replace("toy-server", str(shop.with_name("bin") / "node")))
    run = cli("install", "toy", cwd=shop)
    assert run.returncode == 2 and "must be plain names" in run.stderr


def test_a_dry_run_on_a_machine_with_only_python_names_what_comes_along(tmp_path):
    write_files(tmp_path, {"a.ts": "", "a.php": "", "README.md": "", "a.py": ""})
    run = cli("install", "--dry-run", cwd=tmp_path, env=os.environ | {"PATH": os.path.dirname(sys.executable)})
    lines = [line for line in run.stdout.splitlines() if not line.startswith("    $ ")]
    assert [line.partition(":")[0] for line in lines[1:]] == [
        "  micromamba, which is missing",
        "  Node, which is missing",
        "  intelephense",
        "  typescript",
        "marksman is optional",
    ]
    assert "not open source" in lines[3] and " --ignore-scripts intelephense@" in run.stdout
    assert run.returncode == 0 and not os.path.exists(os.environ["GATEWAY_DATA"])


def test_a_misspelt_name_and_a_description_without_packages_are_refused(shop):
    assert "did you mean gopls?" in cli("install", "gopl", cwd=shop).stderr
    describe("megabytes = 1")
    assert "give packages under npm, pypi or conda" in cli("install", cwd=shop).stderr


def test_the_catalogue_pins_each_package_and_knows_its_size():
    for packages in filter(None, (server.packages for server in catalogue().servers.values())):
        assert packages.megabytes and all("=" in name or "@" in name[1:] for name in packages.names)
