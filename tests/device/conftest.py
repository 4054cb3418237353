import pytest

from device.state_folder import StateFolder
from tests.device.running import daemon_starter


@pytest.fixture
def state(tmp_path):
    return StateFolder(tmp_path / "state")


@pytest.fixture
def start_daemon(state):
    with daemon_starter(state.path) as start:
        yield start
