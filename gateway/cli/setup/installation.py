"""How another program must call this very gateway, and how its settings file is replaced."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from gateway.protocol.errors import GatewayError
from gateway.runtime import home


def program() -> list[str]:
    """By its whole path, since some agents start with no PATH to speak of."""
    script = shutil.which(sys.argv[0]) if os.path.basename(sys.argv[0]) == "gateway" else None
    return [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "gateway"]


def environment() -> dict[str, str]:
    return {"GATEWAY_HOME": home.path()} if os.environ.get("GATEWAY_HOME") else {}


def replace_file(path: Path, data: bytes) -> None:
    """Whole or not at all. A link stays a link, and a file keeps its mode and owner."""
    real = path.resolve()
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".gateway-") as folder:
            with open(new := Path(folder, "new"), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                if not os.access(real, os.W_OK):
                    raise GatewayError(f"{path} is read-only, and stays as it was")
                shutil.copymode(real, new)
                os.chown(new, real.stat().st_uid, real.stat().st_gid)
            new.replace(real)
    except OSError as error:
        raise GatewayError(f"cannot write {path}: {error.strerror}") from None
