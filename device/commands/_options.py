"""Options that several commands share."""

from pathlib import Path

import click

from device.identifiers import checked_code
from device.state_folder import StateFolder

SERVICE_STATE = Path("/var/lib/breathprint")


def _state_folder(_context: click.Context, _option: click.Parameter, path: Path | None) -> StateFolder:
    if path is None:
        path = SERVICE_STATE if SERVICE_STATE.exists() else Path.home() / ".local/state/breathprint"
    return StateFolder(path)


state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    envvar="BREATHPRINT_STATE",
    callback=_state_folder,
    help=f"The device's folder. [default: {SERVICE_STATE} if it exists, else ~/.local/state/breathprint]",
)
config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The device's settings. A running daemon keeps its own. [default: /etc/breathprint/config.toml]",
)
supervisor_option = click.option(
    "--supervisor", metavar="ID", help="The badge of who confirms it, if that is needed."
)
operator_option = click.option(
    "--operator",
    required=True,
    metavar="ID",
    callback=lambda _context, _option, text: checked_code("operator", text),
    help="Who is doing this.",
)
