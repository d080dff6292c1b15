import pytest


@pytest.fixture
def root(tmp_path):
    """The folder of a project, with room beside it."""
    return tmp_path / "project"
