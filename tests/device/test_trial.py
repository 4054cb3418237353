"""A new release's trial, on what release 0.2.0 stored."""

import sys

import pytest

from device.errors import DeviceError
from device.state_folder import StateFolder
from device.store import migrations
from device.updates.software.trial import try_release
from tests.releases.stored import unpack


@pytest.fixture
def north(tmp_path):
    """Whatever happens, no file of the state may change."""
    state = StateFolder(unpack(tmp_path) / "north")

    def contents():
        return {path: path.read_bytes() for path in state.path.rglob("*") if path.is_file()}

    before = contents()
    yield state
    assert contents() == before


@pytest.fixture
def config(tmp_path):
    """Parts that are absent on any computer."""
    path = tmp_path / "config.toml"
    path.write_text(
        f'[spectrometer]\nmodel = "qepro"\nport = "{tmp_path}/a"\n[laser]\nmodel = "cobolt"\nport = "{tmp_path}/b"\n'
        '[camera]\nmodel = "none"\n[display]\nmodel = "none"\n'
    )
    return path


def test_a_sound_release_passes(north, config):
    try_release(north, config)


def test_a_release_that_cannot_sync_fails(north, config, monkeypatch):
    monkeypatch.setitem(sys.modules, "device.sync.network", None)
    with pytest.raises(DeviceError, match="could not take a later update"):
        try_release(north, config)


def test_a_daemon_that_does_not_start_fails_with_its_last_words(north, config):
    config.write_text("misspelt = 1")
    with pytest.raises(DeviceError, match=r"does not start .*no setting 'misspelt'"):
        try_release(north, config)


@pytest.mark.parametrize("step", ["DROP TABLE absent", "DELETE FROM events WHERE sequence > 20"])
def test_a_migration_that_fails_or_loses_events_fails(north, config, step):
    migrations.MIGRATIONS.append((step,))
    try:
        with pytest.raises(DeviceError, match="cannot take over the stored results"):
            try_release(north, config)
    finally:
        migrations.MIGRATIONS.pop()
