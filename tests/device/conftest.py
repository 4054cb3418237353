import pytest

from device.state_folder import StateFolder
from tests.device.running import RunningDaemon, daemon_starter


@pytest.fixture
def state(tmp_path):
    return StateFolder(tmp_path / "state")


@pytest.fixture
def start_daemon(state):
    with daemon_starter(state.path) as start:
        yield start


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Shared by a module's tests, in a folder whose path is too long for a socket address."""
    folder = tmp_path_factory.mktemp("daemon") / ("a deep folder, é " * 7) / "state"
    with RunningDaemon(folder, config="inhale_s = 1") as running:
        yield running
