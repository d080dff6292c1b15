"""Runs one Python tool file.

The main thread loads the file and takes a call whenever it is free, since some things that a module makes, such as a
SQLite connection, work only there. Calls that overlap get threads, and coroutines share one event loop.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import enum
import hashlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import json
import os
import queue
import signal
import site
import sys
import threading
import time
import traceback
import types
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

    from gateway_reloader.programs import signatures
else:
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))  # PYTHONSAFEPATH leaves it out.
    import signatures

_START_NS = 30_000_000_000
_MAX_MESSAGE = 64 << 20
_PACKAGE = "__tools__"
_FOLDER_VARIABLE = "_GATEWAY_TOOL_FOLDER"
_STANDARD = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.abspath(__file__))


class Cancelled(BaseException):
    """Raised inside a tool whose call was cancelled or ran out of time."""


class Running:
    """One call."""

    def __init__(self) -> None:
        self.interrupt: Callable[[], object] | None = None
        self.stop_request: int | None = None


def _installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def _standard(path: str) -> bool:
    return path.startswith(_STANDARD) and not _installed(path)


def _make_package() -> None:
    """The tool file's folder as a package, for relative imports."""
    sys.modules[_PACKAGE] = package = types.ModuleType(_PACKAGE)
    package.__path__ = [os.environ[_FOLDER_VARIABLE]]


def _package_folders() -> set[tuple[str, int]]:
    return {(folder, os.stat(folder).st_mtime_ns) for folder in site.getsitepackages() if os.path.isdir(folder)}


def _settled_package_folders() -> set[tuple[str, int]]:
    """Without those that changed so lately that it may have been while this interpreter started."""
    return {(folder, changed) for folder, changed in _package_folders() if time.time_ns() - changed > _START_NS}


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def _as_text(value: object) -> str:
    if isinstance(value, Iterator):
        value = list(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, indent=2, ensure_ascii=False, default=_plain)


async def _gathered(items: AsyncIterator[object]) -> list[object]:
    return [item async for item in items]


class Worker:
    def __init__(self) -> None:
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._writing, self._state = threading.Lock(), threading.Lock()
        self._root = ""
        self._tools: dict[str, tuple[Callable[..., Any], signatures.Shape]] = {}
        self._running: dict[int, Running] = {}
        self._for_main: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._main_is_free = True
        self._on_main: Running | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def run(self) -> None:
        self._report_imports()
        json.dumps(signatures.of_function(_as_text).schema)  # Pays for first uses while we are still a spare.
        before = _settled_package_folders()
        request = json.loads(self._incoming.readline() or sys.exit())
        for folder, _ in _package_folders() - before:  # An editable install since our start has left a .pth file.
            site.addsitedir(folder)
        self._send(id=request["id"], result=self._load(**request["params"]))
        signal.signal(signal.SIGUSR2, self._interrupt_main)
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            self._call(self._for_main.get())

    def _send(self, **message: object) -> None:
        line = json.dumps(message).encode() + b"\n"
        if len(line) > _MAX_MESSAGE:
            self._send(id=message["id"], result={"failure": "the result is over the limit of 64 MiB: return less"})
            return
        with self._writing:
            self._outgoing.write(line)
            self._outgoing.flush()

    def _report_imports(self) -> None:
        source, extension = importlib.machinery.SourceFileLoader, importlib.machinery.ExtensionFileLoader
        cached_code, create_module, pid = source.get_code, extension.create_module, os.getpid()
        find_in_folder = importlib.machinery.FileFinder.find_spec

        def report(path: str, digest: str | None) -> None:
            if os.getpid() == pid:
                self._send(method="read", params={"path": os.path.abspath(path), "digest": digest})

        def read(loader: Any) -> bytes:
            data: bytes = loader.get_data(loader.path)
            report(loader.path, hashlib.sha1(data).hexdigest())
            return data

        def find_spec(finder: Any, name: str, target: Any = None) -> Any:
            """Report the files whose arrival would change what this import finds."""
            stem = os.path.join(finder.path, name.rpartition(".")[2])
            if not _standard(stem) and not _installed(stem) and finder.path != _OURS:
                for path in itertools.filterfalse(os.path.isfile, [f"{stem}/__init__.py", f"{stem}.py"]):
                    report(path, None)
            return find_in_folder(finder, name, target)

        def get_code(loader: Any, name: str) -> Any:
            if _standard(loader.path):
                return cached_code(loader, name)
            data = read(loader)
            # A .pyc passes for current after an edit that keeps the size, within the same second.
            return cached_code(loader, name) if _installed(loader.path) else loader.source_to_code(data, loader.path)

        def create_extension(loader: Any, spec: Any) -> Any:
            if not _standard(loader.path) and not _installed(loader.path):
                read(loader)
            return create_module(loader, spec)

        source.get_code, extension.create_module = get_code, create_extension  # type: ignore[method-assign,assignment]
        importlib.machinery.FileFinder.find_spec = find_spec  # type: ignore[method-assign,assignment]

    def _load(self, path: str, root: str) -> dict[str, Any]:
        self._root, folder = root, os.path.dirname(path)
        # After the standard library, which a tool file called email.py or random.py must not hide.
        sys.path[:] = [entry for entry in sys.path if entry != _OURS]
        place = next((index for index, entry in enumerate(sys.path) if _installed(entry + "/")), len(sys.path))
        sys.path[place:place] = [folder, root]
        del sys.modules["signatures"]
        importlib.invalidate_caches()
        os.environ[_FOLDER_VARIABLE] = folder
        _make_package()
        name = f"{_PACKAGE}.{os.path.basename(path)[:-3].replace('.', '_')}"
        loader = importlib.machinery.SourceFileLoader(name, path)
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException as error:
            kind = "syntax" if isinstance(error, SyntaxError) else "missing" if isinstance(error, ImportError) else ""
            return {"failure": self._explain(error, path), "kind": kind}
        public = getattr(module, "__all__", None)
        functions = {
            key: value
            for key, value in vars(module).items()
            if (not key.startswith("_") if public is None else key in public)
            and callable(value)
            and getattr(value, "__module__", None) == name
            and inspect.isfunction(inspect.unwrap(value))
        }
        return {"tools": [self._describe(key, function) for key, function in functions.items()]}

    def _describe(self, name: str, function: Callable[..., Any]) -> dict[str, Any]:
        tool = {"name": name, "description": inspect.getdoc(function) or "No description"}
        try:
            self._tools[name] = function, signatures.of_function(function)
        except Exception as error:
            code = inspect.unwrap(function).__code__
            return {**tool, "failure": f"{self._shown(code.co_filename)}:{code.co_firstlineno}: {error}"}
        return {**tool, "inputSchema": self._tools[name][1].schema}

    def _shown(self, path: str) -> str:
        return path.removeprefix(self._root + os.sep)

    def _explain(self, error: BaseException, path: str = "") -> str:
        """The error, after the innermost place in the user's own code."""
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        what = str(error)
        if isinstance(error, SyntaxError) and error.filename and os.path.isabs(error.filename):
            frames.append((error.filename, error.lineno or 1))
            what = error.msg
        places = [
            f"{self._shown(file)}:{line}"
            for file, line in frames
            if os.path.isabs(file) and os.path.dirname(file) != _OURS and not _standard(file) and not _installed(file)
        ]
        place = places[-1] if places else self._shown(path)
        return ": ".join(filter(None, [place, type(error).__name__, what]))

    def _read(self) -> None:
        for line in self._incoming:
            request = json.loads(line)
            with self._state:
                if request.get("method") == "stop":
                    self._stop(request["id"], request["params"]["key"])
                elif request.get("method") == "call":
                    self._running[request["params"]["key"]] = Running()
                    function = self._tools[request["params"]["name"]][0]
                    if self._main_is_free and not inspect.iscoroutinefunction(function):
                        self._main_is_free = False
                        self._for_main.put(request)
                    else:
                        threading.Thread(target=self._call, args=[request], daemon=True).start()
        os._exit(0)

    def _stop(self, request: int, key: int) -> None:
        if (running := self._running.get(key)) is None:
            self._send(id=request, result={})
            return
        running.stop_request = request
        if running.interrupt:
            running.interrupt()

    def _interrupt_main(self, *_: object) -> None:
        if self._on_main and self._on_main.stop_request:
            raise Cancelled

    def _call(self, request: dict[str, Any]) -> None:
        params = request["params"]
        running, on_main = self._running[params["key"]], threading.current_thread() is threading.main_thread()
        try:
            try:
                self._arm(running, on_main)
                result = {"text": _as_text(self._invoke(running, params["name"], params["arguments"]))}
            finally:
                if on_main:
                    self._on_main = None
                with self._state:
                    running.interrupt = None
        except BaseException as error:
            result = {"failure": self._explain(error)}
        with self._state:
            del self._running[params["key"]]
            self._main_is_free |= on_main
        self._send(id=running.stop_request or request["id"], result=result)

    def _arm(self, running: Running, on_main: bool) -> None:
        thread = threading.get_ident()
        with self._state:
            if running.stop_request:
                raise Cancelled
            if on_main:  # A signal also ends a sleep or a read.
                self._on_main = running
                running.interrupt = lambda: signal.pthread_kill(thread, signal.SIGUSR2)
            else:
                arguments = ctypes.c_ulong(thread), ctypes.py_object(Cancelled)
                running.interrupt = lambda: ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)

    def _invoke(self, running: Running, name: str, arguments: dict[str, Any]) -> object:
        function, shape = self._tools[name]
        positional, keywords = shape.build(arguments)
        value = function(*positional, **keywords)
        value = _gathered(value) if isinstance(value, AsyncIterator) else value
        return self._await(running, value) if inspect.isawaitable(value) else value

    def _await(self, running: Running, awaitable: Any) -> object:
        import asyncio  # Slower to import than all the rest, and few tools need it.

        outcome: queue.SimpleQueue[tuple[object, BaseException | None]] = queue.SimpleQueue()

        async def attempt() -> None:
            task = asyncio.current_task()
            assert task is not None
            try:
                with self._state:
                    if running.stop_request:
                        raise Cancelled
                    running.interrupt = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
                outcome.put((await awaitable, None))
            except BaseException as error:
                outcome.put((None, error))

        with self._state:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._spin, args=[self._loop], daemon=True).start()
        asyncio.run_coroutine_threadsafe(attempt(), self._loop)
        value, error = outcome.get()
        if error:
            raise error
        return value

    @staticmethod
    def _spin(loop: asyncio.AbstractEventLoop) -> None:
        while True:
            with contextlib.suppress(SystemExit, KeyboardInterrupt):  # From a task that a tool left behind.
                loop.run_forever()


if __name__ == "__main__":
    Worker().run()
elif __name__ == "__mp_main__":  # A tool uses multiprocessing, whose children import it by name.
    _make_package()
