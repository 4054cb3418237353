import pytest

from device.updates import activation, fleet_models
from tests.fleet.programme import Programme
from tests.fleet.quick import self_test_here
from training.fleet import keys


@pytest.fixture
def quick(monkeypatch):
    """Leaves out two deliberate costs that test_journey.py pays: key stretching, and a process for each self-test."""
    monkeypatch.setattr(keys, "_COST", {"opslimit": 1, "memlimit": 8192})
    for module in (activation, fleet_models):
        monkeypatch.setattr(module, "self_test", self_test_here)


@pytest.fixture
def programme(tmp_path, quick):
    return Programme(tmp_path)


@pytest.fixture
def device(programme):
    return programme.enrol()
