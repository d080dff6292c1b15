"""What jdtls is told of a project, which is worked out without it. `make check-servers` tries the server itself."""

from pathlib import Path

import pytest

from gateway.api import GatewayError
from gateway.languages.java.jdtls import Jdtls
from gateway.testing import ScriptedServer, open_gateway, write_files
from plugins.lsp_bridge.tests.test_faults import EVERYTHING, problem
from tests.support import cli

GRADLE = {"build.gradle": "dependencies {}", "src/main/java/a/A.java": "package a;"}


def told(root, files, **env):
    write_files(root, files)
    toolchain = Jdtls.toolchain(root, {"PATH": "", "GRADLE_USER_HOME": str(root / ".home")} | env)
    return toolchain.initialization_options["settings"]["java"], toolchain.gap


def jdtls(start):
    """A server that finds no problems, and pushes when jdtls does."""

    def initialized(params):
        start()
        server.notify("language/status", {"type": "ServiceReady"})

    def push(*uris):
        for uri in uris:
            server.notify("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": []})

    server = ScriptedServer(EVERYTHING)
    server.on("initialized", initialized)
    server.on("workspace/executeCommand", lambda params: push(params["arguments"][0]))
    server.on("workspace/didChangeWatchedFiles", lambda it: push(*(e["uri"] for e in it["changes"] if e["type"] == 3)))
    return server


def config(server):
    return {"servers": {"jdtls": {"command": server.command}}, "deadline": 10}


def test_source_folders_follow_from_the_packages(tmp_path):
    files = {
        "src/a/b/A.java": b"\xef\xbb\xbfpackage a.b;\r\n",
        "test/a/T.java": "/** In the package a. */\npackage a ;",
        "tools/Loose.java": "class Loose {}",
        "odd/Astray.java": "package elsewhere;",
        "build/a/Built.java": "package a;",
    }
    java, gap = told(tmp_path, files)
    assert (java["project"]["sourcePaths"], gap) == (["src", "test", "tools"], "")


def test_gradle_is_never_downloaded_and_its_lack_is_said(tmp_path):
    wrapper = {
        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://example.invalid/gradle-9-bin.zip\r\n"
    }
    write_files(tmp_path, {"other/bin/gradle": ""})
    (tmp_path / "other/bin/gradle").chmod(0o755)
    assert told(tmp_path, GRADLE, PATH=f"{tmp_path}/other/bin")[0]["import"]["gradle"]["home"] == f"{tmp_path}/other"
    java, gap = told(tmp_path, wrapper, PATH=f"{tmp_path}/other/bin")
    assert java["import"]["gradle"] == {"enabled": False} and gap.startswith("the build cannot be read offline")
    java, gap = told(tmp_path, {".home/wrapper/dists/gradle-9-bin/hash/gradle-9-bin.zip.ok": ""})
    assert (java["import"]["gradle"], gap) == ({"enabled": True, "offline": {"enabled": True}}, "")


async def test_after_a_failed_import_no_file_is_clean_or_empty(tmp_path):
    said = "Synchronize project shop failed due to an error connecting to the Gradle build."
    write_files(tmp_path, GRADLE)
    server = jdtls(lambda: server.notify("window/logMessage", {"type": 1, "message": said}))
    server.on("textDocument/documentSymbol", lambda params: [])
    async with server.running(), open_gateway(tmp_path, "lsp_bridge", config=config(server)) as agent:
        answer = await agent.call("get_diagnostics", file_path="src/main/java/a/A.java")
        assert answer.startswith("incomplete: jdtls could not read the Gradle build")
        with pytest.raises(GatewayError, match="could not read the Gradle build"):
            await agent.call("get_outline", file_path="src/main/java/a/A.java")


async def test_a_task_that_never_ends_holds_nothing_up_and_a_java_that_is_too_old_is_said(tmp_path):
    begun = {"token": 1, "value": {"kind": "begin", "title": "Background task"}}
    write_files(tmp_path, {"A.java": "class A {}"})
    server = jdtls(lambda: server.notify("$/progress", begun))
    async with server.running(), open_gateway(tmp_path, "lsp_bridge", config=config(server)) as agent:
        assert await agent.call("get_diagnostics", file_path="A.java") == "no problems in 1 file checked"
        said = "Compiling for Java version '1.5' is no longer supported. Minimal supported version is '1.8'"
        top = {"line": 0, "character": 0}
        pushed = [{"range": {"start": top, "end": top}, "message": said}]
        server.notify("textDocument/publishDiagnostics", {"uri": f"{tmp_path.as_uri()}/B.java", "diagnostics": pushed})
        write_files(tmp_path, {"A.java": "class A {"})
        answer = await agent.call("get_diagnostics", file_path="A.java")
        assert answer.startswith("incomplete: jdtls checks nothing, since the project asks for a Java older than 8")


async def test_a_question_waits_until_changed_texts_and_events_are_taken_in(tmp_path):
    read = {}

    def reconcile(params):
        read[uri] = server.texts[uri := params["arguments"][0]]

    server = jdtls(lambda: None)
    server.on("workspace/executeCommand", reconcile)
    server.on("textDocument/hover", lambda params: {"contents": " ".join(["read:", *read.values()])})
    write_files(tmp_path, {"A.java": "class A {}"})
    async with server.running(), open_gateway(tmp_path, "lsp_bridge", config=config(server)) as agent:
        assert await agent.call("get_info_on_location", file_path="A.java", line=1, column=7) == "read:"
        write_files(tmp_path, {"A.java": "class B {}"})
        assert await agent.call("get_info_on_location", file_path="A.java", line=1, column=7) == "read: class B {}"
        answer = await agent.call("get_diagnostics", file_path="A.java")
        assert answer.startswith("incomplete: jdtls did not check A.java")


async def test_a_push_from_the_background_is_not_taken_for_the_verdict(tmp_path):
    pushes = [[[problem("new")]], [[problem("new")], []]]

    def reconcile(params):
        for items in pushes.pop():
            server.notify("textDocument/publishDiagnostics", {"uri": params["arguments"][0], "diagnostics": items})

    server = jdtls(lambda: None)
    server.on("workspace/executeCommand", reconcile)
    write_files(tmp_path, {"A.java": "class A {}"})
    async with server.running(), open_gateway(tmp_path, "lsp_bridge", config=config(server)) as agent:
        assert (await agent.call("get_diagnostics", file_path="A.java")).startswith("A.java:1:1: error: new")


def test_a_build_script_in_kotlin_needs_no_server(tmp_path):
    write_files(tmp_path, {"build.gradle.kts": "", "A.java": ""})
    planned = cli("install", "--dry-run", cwd=tmp_path).stdout
    assert "jdtls" in planned and "kotlin" not in planned


def test_a_maven_build_is_imported_only_once_its_essentials_are_fetched(tmp_path):
    plugin = "<groupId>a.b</groupId><artifactId>c</artifactId><version>1</version><extensions>true</extensions>"
    pom = (
        f'<project xmlns="urn:pom"><dependencies/><build><plugins><plugin>{plugin}</plugin></plugins></build></project>'
    )
    java, gap = told(tmp_path, {"pom.xml": pom, "src/main/java/a/A.java": "package a;"}, HOME=str(tmp_path))
    assert not java["import"]["maven"]["enabled"] and java["project"]["sourcePaths"] == ["src/main/java"] and gap
    java, gap = told(tmp_path, {".m2/repository/a/b/c/1/c-1.pom": ""}, HOME=str(tmp_path))
    assert java["import"]["maven"]["enabled"] and "project" not in java and not gap


def test_the_index_of_a_project_that_is_gone_is_removed(tmp_path):
    def prepared(name):
        (tmp_path / name).mkdir()
        return Path(Jdtls.prepare(tmp_path / name, {})["XDG_CACHE_HOME"])

    kept, gone = prepared("kept"), prepared("gone")
    (tmp_path / "gone").rmdir()
    prepared("new")
    assert (kept / "tooling/gradle/versions.json").read_text() == "[]" and not gone.exists()
