"""The daemon's settings, for a command that must follow them though it runs apart."""

from pathlib import Path

from device.config import Config, load_config
from device.store.store import Store
from models.records.details import DaemonStarted


def daemon_config(store: Store) -> Config:
    """From the file that the daemon last started with, if it is still there. Raises InputError."""
    if not (started := store.newest(DaemonStarted)):
        return load_config()
    path = Path(started.details.config) if started.details.config else None
    return load_config(path if path and path.exists() else None, emulate=started.details.emulated)
