import secrets

import pytest

from react_loop.state.settings import load_settings
from react_loop.threads.archive import Archive
from support.board import Page, request, serving
from support.cli import cli  # noqa: F401
from support.postgres import postgres_url


@pytest.fixture(scope="session")
def postgres():
    with postgres_url() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def archive(request, home, monkeypatch):
    if request.param == "postgres":
        import psycopg

        server, name = request.getfixturevalue("postgres"), f"test_{secrets.token_hex(4)}"
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        monkeypatch.setenv("REACT_DATABASE_URL", f"{server.rpartition('/')[0]}/{name}")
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
