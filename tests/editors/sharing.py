import subprocess


def servers_of(daemon):
    """The ids of the daemon's own children, without the shells that guard them."""
    rows = subprocess.run(["ps", "-axo", "pid=,ppid=,comm="], capture_output=True, text=True).stdout.splitlines()
    return [
        int(pid)
        for pid, parent, name, *_ in map(str.split, rows)
        if int(parent) == daemon.process.pid and name not in ("sh", "/bin/sh")
    ]
