"""The files of which an answer never quotes a line, since they may hold secrets."""

import re
from pathlib import Path
from typing import Final

from gateway.api import Workspace

_NAME: Final = re.compile(
    r"""(?ix) \.?env(?:rc|[._-].*)? | .*\.env(?:\..*)? | \.(?:flaskenv|dev\.vars.*|s3cfg|boto|htpasswd|pgpass|my\.cnf)
    | \.(?:net|npm|pypi|yarn)rc.* | .*(?:credentials?|secrets?|passwords?)(?:[._-].*)? | id_(?:[rd]sa|ecdsa|ed25519)
    | .*\.(?:pem|key|p8|ppk|tfvars|tfstate)(?:\.\w+)? | kubeconfig | service[-_]?account.* | local\.settings\..*"""
)
_SETS_A_VARIABLE: Final = re.compile(r"(?m)^\s*+(?:export\s++)?[A-Z][A-Z0-9_]*+=")


def may_hold_secrets(workspace: Workspace, path: Path) -> bool:
    """Whether a file's name suggests secrets.

    Code is quoted whatever its name, unless it sets variables as a shell does.
    """
    if not _NAME.fullmatch(path.name):
        return False
    if path.name.lower().startswith(".env") or workspace.language(path).kind == "data":
        return True
    return path.is_file() and _SETS_A_VARIABLE.search(workspace.text(path).string) is not None
