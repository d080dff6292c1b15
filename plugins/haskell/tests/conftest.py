"""Fixtures for the tests that need GHC, and for those of a limit."""

import pytest

from tests.kit.limits import memory_cap
from tests.support import program


@pytest.fixture
def ghc(isolated):
    return program("ghc")


@pytest.fixture
def capped(isolated):
    with memory_cap():
        yield
