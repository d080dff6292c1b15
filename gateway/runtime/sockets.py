"""The Unix sockets of a user's daemons. A daemon runs if its socket takes a connection: there is no pid file.

A daemon that is frozen cannot say who it is. So each locks one byte of the file `daemons`, at its socket's inode
number, and the kernel names the holder. That is never a process which has only inherited a daemon's pid.

The forwarders import this, so it uses only the standard library.
"""

import contextlib
import fcntl
import os
import socket
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Final

from gateway.protocol.errors import GatewayError
from gateway.runtime import home

NEXT: Final = "next-"
"""The prefix of a socket's name while its daemon is still starting.

The daemon then takes over the name without the prefix.
"""
PATIENCE: Final = 20
"""Seconds of silence after which a daemon counts as frozen. One client gives a server 30 to start."""
_MAX_ADDRESS: Final = 100  # Bytes. Linux takes 107, macOS 103.


def name_for(plugins: Sequence[str] | None, config: str | None) -> str:
    """The name of a daemon's socket.

    It is `socket` for the usual daemon, and differs for each choice of plugins and configuration file.
    """
    if plugins is None and config is None:
        return "socket"
    import hashlib

    choice = ascii((plugins and sorted(set(plugins)), config and os.path.realpath(config)))
    return f"socket-{hashlib.sha256(choice.encode()).hexdigest()[:12]}"


def names() -> list[str]:
    """The socket names of all daemons that may be running."""
    try:
        with os.scandir(home.path()) as entries:
            return sorted(e.name for e in entries if e.name.startswith("socket") and stat.S_ISSOCK(e.stat().st_mode))
    except OSError:
        return []


class Denied(GatewayError):
    """This process may not use the socket, as in an agent's sandbox."""


def connect(name: str, seconds: float) -> socket.socket | None:
    """Connect to a daemon's socket, with a time-out of `seconds`. Returns None if no daemon is there."""
    try:
        with contextlib.ExitStack() as stack, _address(name) as address:
            if os.stat(address).st_uid != os.geteuid():  # We are about to send it our environment.
                raise OSError("it belongs to another user")
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(seconds)
            connection.connect(address)
            stack.pop_all()
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return None
    except OSError as error:
        kind = Denied if isinstance(error, PermissionError) else GatewayError
        raise kind(f"cannot connect to {home.path()}/{name}: {error.strerror or error}") from None
    return connection


def listen(name: str) -> socket.socket | None:
    """Listen on the socket of that name; None if a daemon already has it.

    Of any number of processes that race, one succeeds.
    """
    folder = home.private()
    try:
        with open(f"{folder}/lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if rival := connect(name, 1):
                rival.close()
                return None
            listener = socket.socket(socket.AF_UNIX)
            with _address(name) as address:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(address)
                listener.bind(address)
                os.chmod(address, 0o600)
            listener.listen(socket.SOMAXCONN)
            return listener
    except OSError as error:
        raise GatewayError(f"cannot listen on {folder}/{name}: {error.strerror}") from None


def take_over(name: str, farewell: bytes) -> None:
    """Give the socket `NEXT + X` the name X, in one step, and send `farewell` to the daemon that had it."""
    old = connect(usual := name.removeprefix(NEXT), 1)
    os.replace(f"{home.path()}/{name}", f"{home.path()}/{usual}")
    if old:
        with old, contextlib.suppress(OSError):
            old.sendall(farewell)


def identity(name: str) -> int:
    """A number that identifies the socket which now has this name; 0 if there is none."""
    try:
        return os.stat(f"{home.path()}/{name}").st_ino % (1 << 62)
    except OSError:
        return 0


def claim(identity: int) -> None:
    """Make this process known as a socket's daemon, until it ends.

    On a network mount without locks, that is not possible.
    """
    with contextlib.suppress(OSError):
        descriptor = os.open(f"{home.path()}/daemons", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, identity)


def claimant(identity: int) -> int | None:
    """The pid of a socket's daemon; None if it has made no claim, or runs where we cannot see it."""
    wanted = {"type": fcntl.F_WRLCK, "whence": os.SEEK_SET, "start": identity, "length": 1, "pid": 0}
    form, order = ("hhqqi4x", "type whence start length pid")
    if sys.platform != "linux":
        form, order = "qqihh8x", "start length pid type whence"
    try:
        with open(f"{home.path()}/daemons", "rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(form, *map(wanted.get, order.split())))
    except OSError:
        return None
    found = dict(zip(order.split(), struct.unpack(form, answer), strict=True))
    return found["pid"] if found["type"] != fcntl.F_UNLCK and found["pid"] > 0 else None


@contextlib.contextmanager
def _address(name: str) -> Iterator[str]:
    """Yield an address for a socket.

    An address must be short, so a socket in a deep folder is reached from within that folder.
    """
    if len(os.fsencode(whole := f"{home.path()}/{name}")) <= _MAX_ADDRESS:
        yield whole
    else:
        with contextlib.chdir(home.path()):
            yield name
