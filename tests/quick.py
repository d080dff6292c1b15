"""The pytest plugin that chooses the tests of `make quick`.

Nearly all of the suite's time goes to tests that start processes. So each file's tests run in order, and end with the
first that starts a program other than git. A file of plain logic thus runs whole, and any other gives one sample.
A test that needs a download skips, and does not count. Nothing is listed or marked, so a new file takes part unasked.
"""

import os
import sys

import pytest

_started = []
_sampled = set()


def _note_process(event, arguments):
    if event == "subprocess.Popen":
        _started.append(os.path.basename(os.fsdecode(arguments[0])))
    elif event == "os.fork":
        _started.append("python")


def pytest_configure():
    sys.addaudithook(_note_process)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.path in _sampled:
        pytest.skip("`make quick` runs only one test in each file that starts a process")
    _started.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when == "call" and not report.skipped and set(_started) - {"git"}:
        _sampled.add(item.path)
    return report
