"""Where `gateway install` puts servers, and finding them there.

`servers/NAME` is a link to a folder that holds one program, the server's launcher. The link is made last, so a server
is either whole or absent.
"""

import os
from collections.abc import Mapping
from pathlib import Path


def data() -> Path:
    """The data folder. Only GATEWAY_DATA moves it, so that clients with different environments agree on it."""
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("GATEWAY_DATA") or "~/.local/share/gateway")))


def links() -> Path:
    """The folder with one link for each installed server."""
    return data() / "servers"


def present() -> list[Path]:
    """The links of the installed servers."""
    return sorted(links().glob("[!.]*"))


def on_path(name: str, env: Mapping[str, str]) -> Mapping[str, str]:
    """The environment of a server. Its own launcher is first on the PATH; the others, which may hold plugins, last."""
    folders = present()
    own, others = ([str(each) for each in folders if (each.name == name) is is_own] for is_own in (True, False))
    return {**env, "PATH": os.pathsep.join([*own, env.get("PATH", os.defpath), *others])} if folders else env
