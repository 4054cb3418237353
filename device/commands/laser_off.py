"""`breathprint laser-off`"""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from device.commands._instrument import device_options
from device.config import Config, load_config
from device.errors import DeviceError
from device.state_folder import StateFolder
from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.settings import LaserSettings
from models.errors import InputError


@click.command()
@device_options
def command(state: StateFolder, config_path: Path | None, emulate: bool) -> None:
    """Turn the laser off. The service runs this whenever the daemon stops, however it stopped."""
    try:
        config = load_config(config_path, emulate=emulate)
    except InputError:
        if (
            not emulate
        ):  # a slip in the file must not leave a laser lit, so each kind is told in its usual place
            for model in (name for name, laser in LASERS.items() if not laser.uses_pin):
                with suppress(Fault):
                    _switch_off(Config(laser=LaserSettings(model)), state)
        raise
    if "spectrum" not in config.assays:
        click.echo("No laser is fitted.")
        return
    try:
        _switch_off(config, state)
    except Fault as fault:
        raise DeviceError(f"the laser may still be on. {fault}", fault.code) from fault
    click.echo(f"The {'emulated ' * emulate}laser is off.")


def _switch_off(config: Config, state: StateFolder) -> None:
    if config.emulate:
        from device.acquire import open_instruments

        with state.lock(), open_instruments(config, state.path) as rig:
            rig.laser.off()
        return

    # Nothing else is opened or imported: this must be quick, and work when the rest is broken.
    from hw.lasers.guard import open_head
    from hw.pins import Pins, open_lgpio

    with closing(Pins(partial(open_lgpio, state.path))) as pins:
        open_head(config.fitted_laser, pins).stop()
