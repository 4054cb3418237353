"""Putting the daemon together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from device.acquire import open_instruments
from device.config import Config
from device.daemon.active_models import ActiveModels
from device.daemon.control_server import ControlServer, serving
from device.daemon.emulator_api import EmulatorApi
from device.daemon.jobs import JobRunner
from device.daemon.loop import Daemon
from device.daemon.systemd import Supervisor
from device.languages import use_language
from device.screens.presenter import Presenter
from device.screens.wording import starting_view
from device.state_folder import StateFolder
from device.updates.self_test import load_named
from models.analysis.model import Model
from models.demo import demo_bundle
from models.errors import InputError
from models.io.readers import read_entries
from models.io.readers.options import ReadOptions
from models.records.samples import Assay, Entry


@dataclass(frozen=True, kw_only=True)
class EmulatorSetup:
    """What `run --emulate` may add."""

    bundles: Sequence[Path] = ()
    samples: Sequence[Path] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    collect: bool = False  # no demo models
    panel_port: int | None = None  # None for no panel


@contextmanager
def open_daemon(state: StateFolder, config: Config, emulation: EmulatorSetup) -> Iterator[Daemon]:
    """A daemon that is ready to `run`. Raises DeviceError if another has this state folder."""
    use_language(config.language)
    supervisor = Supervisor()
    with ExitStack() as stack:
        stack.enter_context(state.lock())
        server = stack.enter_context(ControlServer(state))
        stack.callback(state.socket.unlink, missing_ok=True)
        rig = stack.enter_context(open_instruments(config, state.path))
        presenter = Presenter(rig, state)
        presenter.show(starting_view(config.emulate))
        given: Mapping[Assay, Model] = {}
        defaults: Mapping[Assay, Path] = {}
        if rig.emulation:
            given = _load_models(emulation.bundles)
            defaults = {} if emulation.collect else {assay: demo_bundle(assay) for assay in config.assays}
            for assay, entries in _read_samples(emulation).items():
                rig.emulation.replay(assay, entries)
        models = ActiveModels(state, config, given=given, defaults=defaults)
        daemon = Daemon(JobRunner(state, config, rig, models), presenter, supervisor)
        server.ask = EmulatorApi(rig, daemon.ask).ask
        stack.enter_context(serving(server))
        if rig.emulation and emulation.panel_port is not None:
            from device.daemon.panel import open_panel

            panel = open_panel(emulation.panel_port, server.ask)
            stack.enter_context(serving(panel))
            daemon.panel_url = panel.url
        yield daemon


def _load_models(bundles: Sequence[Path]) -> dict[Assay, Model]:
    models: dict[Assay, Model] = {}
    for path in bundles:
        model = load_named(path)
        if models.setdefault(model.bundle.assay, model) is not model:
            raise InputError(f"{path}: --model was already given for the {model.bundle.assay} assay")
    return models


def _read_samples(emulation: EmulatorSetup) -> dict[Assay, list[Entry]]:
    entries: dict[Assay, list[Entry]] = {}
    for path in emulation.samples:
        for entry in read_entries(path, emulation.reading):
            entry.load()  # a bad file is named now, not in the middle of a test
            entries.setdefault(entry.assay, []).append(entry)
    return entries
