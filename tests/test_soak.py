"""A short form of `make soak`."""

import subprocess
import sys

import pytest

from tests.support import IS_QUICK, REPOSITORY, program


@pytest.mark.skipif(IS_QUICK, reason="it keeps both cores busy for long")
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_wrong_answer_and_no_damaged_file_under_faults():
    program("ps")
    command = [sys.executable, "-m", "benchmarks.soak", "--operations", "2000", "--faults", "16", "--minutes", "3"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
