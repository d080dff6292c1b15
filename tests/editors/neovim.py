"""Neovim, headless, driven through its socket."""

import json

from tests.editors.editor import HERE, PATIENCE, Editor
from tests.support import program


class Neovim(Editor):
    name = "Neovim"

    def start(self):
        self.socket = self.home / "socket"
        options = ["--headless", "-n", "-i", "NONE", "-u", HERE / "init.lua", "--listen", self.socket]
        self.process = self.spawn(program("nvim"), *options, self.sample.main)
        self.until(self.file)

    def version(self):
        return self.run("nvim", "--version").stdout.split()[1].removeprefix("v")

    def remote(self, *arguments):
        return self.run("nvim", "--clean", "--headless", "--server", self.socket, *arguments).stdout

    def keys(self, keys):
        self.remote("--remote-send", keys)

    def visit(self, name):
        self.keys(f":buffer {name}<CR>")

    def go(self, line, column):
        self.keys(f":call setcursorcharpos({line}, {column})<CR>")

    def hover(self):
        self.keys("K")

    def complete(self):
        self.keys("i<C-x><C-o>")

    def dismiss(self):
        self.keys("<C-\\><C-n>")

    def define(self):
        self.keys("<C-]>")

    def type_below(self, line, text):
        self.keys(f"{line}Go{text.replace('<', '<lt>')}<Esc>")

    def act(self, title):
        self.keys(f":lua Act({json.dumps(title)})<CR>")

    def save(self):
        self.keys(":write<CR>")

    def reload(self):
        self.keys(":edit<CR>")

    def quit(self):
        self.keys(":quitall<CR>")
        self.process.wait(PATIENCE)

    def file(self):
        return self.remote("--remote-expr", "expand('%')")

    def problems(self):
        return self.remote("--remote-expr", "v:lua.Problems()")
