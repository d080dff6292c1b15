"""Plugins as pip would leave them, without the wait."""

import os

from gateway.testing import write_files


def install(folder, monkeypatch, name, source, group="gateway.plugins", target=None):
    """For the processes that the test starts. `target` is the module, and after a colon the object in it."""
    target = target or f"gateway_{name}"
    module = target.partition(":")[0]
    files = {
        f"{module}.py": source,
        f"{module}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n",
        f"{module}-1.dist-info/entry_points.txt": f"[{group}]\n{name} = {target}\n",
    }
    write_files(folder, files)
    monkeypatch.setenv("PYTHONPATH", os.fspath(folder))
