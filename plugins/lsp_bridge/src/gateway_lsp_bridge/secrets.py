"""The files of which an answer never quotes a line, since they may hold secrets."""

import re
from pathlib import Path
from typing import Final

from gateway.api import Workspace

_NAME: Final = re.compile(
    r"""(?ix) \.env(?:rc|[._-].*)? | .*\.env(?:\..*)? | \.(?:flaskenv|dev\.vars.*|s3cfg|boto|htpasswd|pgpass|my\.cnf)
    | \.(?:net|npm|pypi|yarn)rc.* | .*(?:credentials?|secrets?|passwords?)(?:[._-].*)? | id_(?:[rd]sa|ecdsa|ed25519)
    | .*\.(?:pem|key|p8|ppk|tfvars|tfstate)(?:\.\w+)? | kubeconfig | service[-_]?account.* | local\.settings\..*"""
)


def may_hold_secrets(workspace: Workspace, path: Path) -> bool:
    """By its name. Code is quoted whatever its name, unless it is a script that only sets the environment."""
    if not _NAME.fullmatch(path.name):
        return False
    return path.name.lower().startswith(".env") or workspace.language(path).kind == "data"
