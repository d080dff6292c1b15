"""A pytest plugin that writes to the file $TRACE which of a project's functions were called from where.

It runs in the project's own environment, so it imports only the standard library.
"""

import itertools
import json
import os
import sys
import threading
from types import CodeType, FrameType

_ROOT = os.getcwd() + os.sep
_OUTPUT = os.environ["TRACE"]
# These go by a code's id, since equal code in two files compares as equal. The values keep the ids from being reused.
_calls: dict[tuple[int, int, int], tuple[CodeType, int, CodeType]] = {}
_wrappers: dict[tuple[int, int], tuple[bool, CodeType]] = {}


def _is_own(code: CodeType) -> bool:
    return code.co_filename.startswith(_ROOT) and not code.co_filename.startswith(".venv", len(_ROOT))


def _wraps(frame: FrameType, code: CodeType) -> bool:
    """Whether the frame is a decorator's wrapper, which holds the function of that code in its closure."""
    if (key := (id(frame.f_code), id(code))) not in _wrappers:
        held = [frame.f_locals.get(name) for name in frame.f_code.co_freevars]
        _wrappers[key] = any(type(each) is type(_wraps) and each.__code__ is code for each in held), frame.f_code
    return _wrappers[key][0]


def _is_inherited(frame: FrameType) -> bool:
    """Whether a constructor runs for a subclass, which may have the same name."""
    own = vars(type(frame.f_locals.get("self"))).get("__init__")
    return getattr(own, "__code__", None) is not frame.f_code


def _note(frame: FrameType, event: str, _: object) -> None:
    if event != "call" or not _is_own(callee := frame.f_code):
        return
    if callee.co_name == "__init__" and _is_inherited(frame):
        return
    while caller := frame.f_back:
        _calls[id(caller.f_code), caller.f_lasti, id(callee)] = caller.f_code, caller.f_lasti, callee
        if not _wraps(caller, frame.f_code):
            break
        frame = caller


def _families() -> list[list[str]]:
    """For each class, its name and those of its bases."""
    classes: dict[int, type] = {}
    pending: list[type] = [object]
    while pending:
        each = pending.pop()
        classes[id(each)] = each
        children: list[type] = type.__subclasses__(each)
        pending += [child for child in children if id(child) not in classes]
    return [[base.__name__ for base in each.__mro__[:-1]] for each in classes.values() if len(each.__mro__) > 2]


def pytest_unconfigure() -> None:
    sys.setprofile(None)
    calls = set()
    for caller, offset, callee in list(_calls.values()):
        if _is_own(caller):
            _, line, _, column = next(itertools.islice(caller.co_positions(), offset // 2, None))
            source, target = (code.co_filename.removeprefix(_ROOT) for code in (caller, callee))
            calls.add((source, line, column, target, callee.co_firstlineno))
    with open(_OUTPUT, "w") as output:
        json.dump({"calls": list(calls), "families": _families()}, output)


threading.setprofile(_note)
sys.setprofile(_note)
