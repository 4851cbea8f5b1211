import pytest

from react_loop.models.endpoint import retries
from support.client import WAYS


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0.001)


@pytest.fixture(params=WAYS)
def way(request):
    return request.param
