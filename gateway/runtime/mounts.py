"""The mounts whose files can be written from elsewhere, by another machine or by a container's host, with no event."""

import contextlib
import os
import re
from pathlib import Path
from typing import Final

_TABLE: Final = Path("/proc/self/mountinfo")
_SHARED: Final = re.compile(
    r"nfs4?|cifs|smb3|smbfs|9p|drvfs|virtiofs|vboxsf|vmhgfs|prl_fs|fakeowner|fuse|fuse\.(?!fuse-overlayfs$).*"
    r"|ceph|afs|lustre|gpfs|gfs2|ocfs2|beegfs|orangefs|pvfs2|coda"
)


def shared_devices() -> dict[int, str]:
    """The file system type of each such mount, by device number. It is empty where the kernel does not say."""
    found = {}
    with contextlib.suppress(OSError):
        for line in _TABLE.read_text(errors="replace").splitlines():
            if _SHARED.fullmatch(kind := line.partition(" - ")[2].partition(" ")[0]):
                found[os.makedev(*map(int, line.split()[2].split(":")))] = kind
    return found
