"""`breathprint run`"""

import os
import signal
from pathlib import Path

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.io.console import printable
from models.io.readers.options import ReadOptions, file_options

PANEL_PORT = 8734
_FILE = click.Path(path_type=Path)


@click.command()
@state_option
@click.option("--config", "config_path", type=_FILE, metavar="FILE", help="The device's settings, in TOML.")
@click.option(
    "--emulate", is_flag=True, help="Use emulated hardware, and the demo models where none is installed."
)
@click.option(
    "--model", "bundles", type=_FILE, multiple=True, metavar="BUNDLE", help="Emulated: use this model."
)
@click.option(
    "--sample", "samples", type=_FILE, multiple=True, metavar="FILE", help="Emulated: replay these in turn."
)
@click.option("--collect", is_flag=True, help="Emulated: leave out the demo models, for collection mode.")
@click.option(
    "--panel-port",
    type=click.IntRange(0, 65535),
    default=PANEL_PORT,
    show_default=True,
    help="Emulated: the front panel's port, if it is free.",
)
@file_options
def command(
    state: StateFolder,
    config_path: Path | None,
    emulate: bool,
    bundles: tuple[Path, ...],
    samples: tuple[Path, ...],
    collect: bool,
    panel_port: int,
    reading: ReadOptions,
) -> None:
    """Run the device until it is stopped."""
    if (bundles or samples or collect) and not emulate:
        raise click.UsageError(
            "--model, --sample and --collect need --emulate; a real device uses `model install`"
        )
    import logging

    from device.config import load_config

    config = load_config(config_path, emulate=emulate)

    from device.daemon.assembly import EmulatorSetup, open_daemon
    from device.daemon.memory import release_large_blocks

    release_large_blocks()
    logging.basicConfig(format="%(levelname)s: %(message)s")
    os.umask(0o077)
    emulation = EmulatorSetup(
        bundles=bundles, samples=samples, reading=reading, collect=collect, panel_port=panel_port
    )
    with open_daemon(state, config, emulation) as daemon:
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: daemon.stop())
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, lambda *_: daemon.stop())
        signal.signal(signal.SIGUSR1, lambda *_: daemon.stop_for_update())
        panel = f", on emulated hardware. Front panel: {daemon.panel_url}" if emulate else "."
        daemon.run(on_ready=lambda: click.echo(printable(f"Running in {state.path}{panel}"), err=True))
