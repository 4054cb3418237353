import pytest

from tests.releases.released import Released
from tests.releases.stored import unpack


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return Released(tmp_path_factory.mktemp("released"))


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The current folder, which holds all that release 0.2.0 stored."""
    monkeypatch.chdir(unpack(tmp_path))
    return tmp_path
