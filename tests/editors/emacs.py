"""Emacs in a terminal, with eglot or lsp-mode. Text is typed; any other step is a form that F5 evaluates."""

import json
from pathlib import Path

from tests.editors.editor import HERE, InTerminal
from tests.support import lacking, program

PACKAGES = Path("/usr/share/emacs/site-lisp/elpa-src")


class Emacs(InTerminal):
    def start(self):
        self.open_terminal(program("emacs"), "-nw", "-Q", *self.load_path(), "-l", HERE / "bench.el", "-l", self.init)

    def load_path(self):
        return []

    def evaluate(self, form):
        return self.post(form, lambda: self.press("F5"))

    def version(self):
        return self.evaluate("(bench-version)") + self.evaluate('(concat ", in Emacs " emacs-version)')

    def visit(self, name):
        self.evaluate(f"(find-file {json.dumps(str(self.root / name), ensure_ascii=False)})")

    def go(self, line, column):
        self.evaluate(f"(bench-go {line} {column})")

    def hover(self):
        self.evaluate("(bench-hover)")

    def complete(self):
        self.evaluate("(bench-complete)")

    def define(self):
        self.evaluate("(bench-define)")

    def type_below(self, line, text):
        self.go(line, 1)
        self.press("C-e", "Enter")
        self.type(text)

    def act(self, title):
        self.evaluate(f"(bench-act {json.dumps(title)})")

    def save(self):
        self.press("C-x", "C-s")

    def reload(self):
        self.evaluate("(bench-reload)")

    def quit(self):
        self.evaluate("(bench-shut-down)")  # C-x C-c alone just closes the pipe.
        self.press("C-x", "C-c")
        self.await_end()

    def file(self):
        return self.evaluate("buffer-file-name")

    def problems(self):
        """Without a key, which would put off the idle timers that fetch them."""
        file = self.home / "problems"
        return file.read_text() if file.exists() else ""


class Eglot(Emacs):
    name = "eglot"
    init = HERE / "bench-eglot.el"


class LspMode(Emacs):
    name = "lsp-mode"
    init = HERE / "bench-lsp-mode.el"

    def load_path(self):
        if not any(PACKAGES.glob("lsp-mode-*")):
            lacking("lsp-mode is not installed: run `make check-editors`")
        return [word for folder in sorted(PACKAGES.iterdir()) for word in ("-L", folder)]
