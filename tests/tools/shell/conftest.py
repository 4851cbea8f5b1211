import pytest

from react_loop.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return Workspace(tmp_path / "work", yes=True)
