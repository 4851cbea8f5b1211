import pytest

from react_loop.state.settings import load_settings
from react_loop.threads.archive import Archive
from support.board import Page, request, serving
from support.cli import cli  # noqa: F401


@pytest.fixture
def archive(home):
    return Archive(load_settings())


@pytest.fixture
def board(archive):
    with serving(archive) as server:
        yield server


@pytest.fixture
def get(board):
    def page(path, **query):
        response = request(board, path, **query)
        assert response.status == 200, response.html
        return Page(response.html)

    return page
