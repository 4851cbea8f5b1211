import pytest

from support.endpoint import Endpoint


@pytest.fixture(scope="module")
def shared_endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def endpoint(shared_endpoint):
    """The module's endpoint, with no history. Set its `script`."""
    shared_endpoint.requests.clear()
    return shared_endpoint


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "stock.txt").write_text("4417 bolts in bin C\n")
    (folder / "stock.csv").write_text("item,count\nbolts,4417\n")
    return folder
