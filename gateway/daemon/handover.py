"""Passes a daemon's listeners to the program that replaces it in the same process, so that no connection is refused.

The socket is passed as systemd passes one. The port's descriptor is named in a variable of our own.
"""

import fcntl
import os
import socket
import sys
from typing import Final, NoReturn

_SYSTEMD_DESCRIPTOR: Final = 3
_PORT_VARIABLE: Final = "_GATEWAY_PORT_DESCRIPTOR"


def inherited_socket() -> socket.socket | None:
    """The socket from systemd, or from the daemon that this process was before."""
    if os.environ.pop("LISTEN_PID", None) == str(os.getpid()) and os.environ.pop("LISTEN_FDS", None) == "1":
        return socket.socket(fileno=_SYSTEMD_DESCRIPTOR)
    return None


def inherited_port() -> socket.socket | None:
    """The port that `keep_port` has kept open."""
    if (descriptor := os.environ.pop(_PORT_VARIABLE, None)) is None:
        return None
    os.set_inheritable(int(descriptor), False)
    return socket.socket(fileno=int(descriptor))


def keep_port(listener: socket.socket) -> None:
    """Keep a port open for `start_again`, although its listener will be closed before that."""
    os.environ[_PORT_VARIABLE] = str(fcntl.fcntl(listener, fcntl.F_DUPFD, _SYSTEMD_DESCRIPTOR + 1))


def start_again(listener: socket.socket) -> NoReturn:
    """Run this process's command line anew, and pass it the user's socket."""
    os.set_inheritable(os.dup2(listener.fileno(), _SYSTEMD_DESCRIPTOR), True)
    env = os.environ | {"LISTEN_PID": str(os.getpid()), "LISTEN_FDS": "1"}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], env)
