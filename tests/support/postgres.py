"""A throwaway PostgreSQL on a free loopback port."""

import importlib.util
from contextlib import contextmanager
from pathlib import Path

import pytest

_spec = importlib.util.spec_from_file_location("services", Path(__file__).parents[2] / "deploy/services.py")
services = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(services)


@contextmanager
def postgres_url():
    try:
        services.program("initdb")
    except services.StartError as error:
        pytest.skip(str(error))
    with services.postgres() as url:
        yield url
