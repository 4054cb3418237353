"""`breathprint lots`"""

import click

from device.commands._options import state_option
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.io.console import json_option, print_json, printable


@click.command()
@state_option
@json_option
def command(state: StateFolder, as_json: bool) -> None:
    """List the lots that the device has seen, with their expiry. The one last used comes first."""
    from device.store import Store
    from device.store.daemon_config import daemon_config
    from device.store.lots import local_today, recent_lots

    with Store(state, create=False) as store:
        today = local_today(store, daemon_config(store))
        for assay in ASSAYS:
            for code, expiry in recent_lots(store, assay, limit=None):
                expired = bool(expiry and expiry < today)
                if as_json:
                    print_json(
                        {
                            "assay": assay,
                            "lot": code,
                            "expiry": expiry and expiry.isoformat(),
                            "expired": expired,
                        }
                    )
                else:
                    state_of_lot = (
                        "no expiry given" if not expiry else f"{'EXPIRED' if expired else 'expires'} {expiry}"
                    )
                    click.echo(printable(f"{assay:<8} {code:<20} {state_of_lot}"))
