"""What the bench can do with any editor. Lines and columns count from 1, and columns count characters."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.daemon.serving import eventually
from tests.support import descendants, program, survivors

HERE = Path(__file__).parent
PATIENCE = 180


class Editor:
    """An editor with a home of its own, on a sample's main file, for the length of a block.

    Each has `start` and `version`, and the steps: `visit(name)`, `go(line, column)`, `hover`,
    `complete`, `dismiss`, `define`, `type_below(line, text)`, `act(title)`, `save`, `reload` and `quit`. A step may
    return before its effect, for which the bench waits. `file` and `problems` are texts that the user would see.
    """

    def __init__(self, sample, root, command, traffic, *, as_documented=True):
        self.sample, self.root, self.command, self.traffic = sample, root, command, traffic
        self.as_documented = as_documented
        """Whether the editor gets the settings that docs/editors.md advises against its own faults."""

    def __enter__(self):
        # Not under the test's folder: the path of a Unix socket must be short.
        self.cleanup = contextlib.ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="ed-", ignore_cleanup_errors=True)
        self.home = Path(self.cleanup.enter_context(folder))
        settings = {
            "command": self.command,
            "path": os.environ["PATH"],
            "root": str(self.root),
            "file": str(self.root / self.sample.main),
            "language": self.sample.language,
            "options": self.sample.options,
            "documented": self.as_documented,
        }
        (self.home / "bench.json").write_text(json.dumps(settings))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "TMUX"))}
        self.env = inherited | {"HOME": str(self.home), "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8"}
        try:
            self.start()
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def __exit__(self, kind, error, traceback):
        with self.cleanup:
            if isinstance(error, Exception):
                print(self.describe())

    def until(self, condition):
        return eventually(condition, PATIENCE)

    def run(self, *command):
        options = {"env": self.env, "cwd": self.root, "capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, stdin=subprocess.DEVNULL, **options)

    def spawn(self, *command):
        with (self.home / "output").open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(command, env=self.env, cwd=self.root, **streams)
        self.cleanup.callback(end, process)
        return process

    def describe(self):
        """For a failed test."""
        return (self.home / "output").read_text()

    def dismiss(self):
        """Close what the last step opened."""

    def post(self, step, nudge=lambda: None):
        """Hand a step to our code inside the editor, which answers in a file."""
        answer, draft = self.home / "answer", self.home / "draft"
        answer.unlink(missing_ok=True)
        draft.write_text(step)
        draft.replace(self.home / "step")
        nudge()
        self.until(answer.exists)
        result = json.loads(answer.read_text())
        assert "error" not in result, f"{step}: {result['error']}"
        return result.get("value")


def end(process):
    """End a process that we started, and whatever it leaves behind."""
    children = descendants(process.pid) if process.poll() is None else set()
    process.terminate()
    process.wait()
    for pid in survivors(children, 5):
        subprocess.run(["kill", "-KILL", str(pid)], capture_output=True)


class InTerminal(Editor):
    """An editor that needs a terminal gets one from a tmux of its own."""

    def open_terminal(self, *command):
        self.tmux("new-session", "-d", "-x", "240", "-y", "50", f"exec {shlex.join(map(str, command))}")
        self.cleanup.callback(self.tmux, "kill-server")

    def tmux(self, *arguments):
        return self.run(program("tmux"), "-u", "-f", os.devnull, "-S", self.home / "tmux", *arguments)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text[:-1] + "\\;" if text.endswith(";") else text)

    def screen(self):
        return self.tmux("capture-pane", "-p").stdout

    def describe(self):
        return self.screen()

    def await_end(self):
        self.until(lambda: self.tmux("has-session").returncode)
