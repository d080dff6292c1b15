"""How another program must call this very gateway, and how its settings file is replaced."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from gateway.protocol.errors import GatewayError
from gateway.runtime import home


def program() -> list[str]:
    """The command that runs this gateway. It has a whole path, since some agents start with no PATH to speak of."""
    script = shutil.which(sys.argv[0]) if os.path.basename(sys.argv[0]) == "gateway" else None
    return [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "gateway"]


def environment() -> dict[str, str]:
    return {"GATEWAY_HOME": home.path()} if os.environ.get("GATEWAY_HOME") else {}


def check_writable(path: Path) -> None:
    """Raise unless a file can be written. A read-only one is refused even to root: it is meant to stay as it is."""
    real = Path(os.path.realpath(path))
    nearest = next(each for each in (real, *real.parents) if os.path.exists(each))
    if nearest != real and not nearest.is_dir():
        raise GatewayError(f"nothing was written: {nearest} should be a folder")
    if not (os.access(nearest, os.W_OK) and nearest.stat().st_mode & 0o222):
        raise GatewayError(f"nothing was written: {path if nearest == real else nearest} is read-only")


def replace_file(path: Path, data: bytes) -> None:
    """Write a file whole or not at all. A symlink stays one, and a file keeps its mode, owner and hard links."""
    check_writable(path)
    real = path.resolve()
    try:
        if real.exists() and real.stat().st_nlink > 1:
            _overwrite(real, data)
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".gateway-") as folder:
            with open(new := Path(folder, "new"), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, new)
                os.chown(new, real.stat().st_uid, real.stat().st_gid)
            new.replace(real)
    except OSError as error:
        raise GatewayError(f"cannot write {path}: {error.strerror}") from None


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place, since a rename would break the file's hard links. If that fails, the old bytes go back."""

    def put(content: bytes) -> None:
        with open(path, "r+b") as file:
            file.write(content)
            file.truncate()
            os.fsync(file.fileno())

    old = path.read_bytes()
    try:
        put(data)
    except OSError:
        put(old)
        raise


def delete_file(path: Path, folders: int) -> None:
    """Delete a file, and that many folders above it as far as they are empty."""
    try:
        path.unlink()
    except OSError as error:
        raise GatewayError(f"cannot delete {path}: {error.strerror}") from None
    with contextlib.suppress(OSError):
        for folder in path.parents[:folders]:
            folder.rmdir()
