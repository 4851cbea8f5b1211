"""A throwaway PostgreSQL on a free loopback port."""

from contextlib import contextmanager

import pytest

import services


@contextmanager
def postgres_url():
    try:
        services.program("initdb")
    except services.StartError as error:
        pytest.skip(str(error))
    with services.postgres() as url:
        yield url
