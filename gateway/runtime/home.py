"""The gateway's own folder. The forwarders import this, so it uses only the standard library, and little of that."""

import os
import stat

from gateway.protocol.errors import UsageError


def path() -> str:
    """The path of the gateway's folder. Only `GATEWAY_HOME` moves it, because some agents strip the environment."""
    return os.path.abspath(os.path.expanduser(os.environ.get("GATEWAY_HOME") or "~/.local/state/gateway"))


def private() -> str:
    """The folder, made if need be, and closed to all other users: whoever gets into it acts as this one."""
    folder = path()
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
        if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:
            raise UsageError(f"{folder} is not yours alone: set GATEWAY_HOME to a folder that is")
        if status.st_mode & 0o077:
            os.chmod(folder, 0o700)
    except OSError as error:
        raise UsageError(f"cannot use {folder} ({error.strerror}): set GATEWAY_HOME to another folder") from None
    return folder
