"""The examples of a page of the manual, to be run as they stand."""

import re
import subprocess

from tests.support import REPOSITORY


def blocks(page, kind):
    """The fenced blocks of one kind. Output has no kind."""
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (REPOSITORY / page).read_text())
    return [text for its_kind, text in fenced if its_kind == kind]


def shell(script, cwd, **options):
    done = subprocess.run(["sh", "-ec", script], cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
