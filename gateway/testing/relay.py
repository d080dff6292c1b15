"""The process of a scripted server: it copies its stdio to and from the script's socket. Run as a file."""

import os
import socket
import sys
import threading


def _copy(source: int, target: int) -> None:
    try:
        with open(target, "wb", closefd=False) as sink:
            while data := os.read(source, 1 << 16):
                sink.write(data)
                sink.flush()
    finally:
        os._exit(0)


if __name__ == "__main__":
    script = socket.socket(socket.AF_UNIX)
    script.connect(sys.argv[1])
    threading.Thread(target=_copy, args=(0, script.fileno())).start()
    _copy(script.fileno(), 1)
