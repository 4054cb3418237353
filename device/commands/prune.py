"""`breathprint prune`"""

import getpass

import click

from device.commands._options import state_option
from device.identifiers import checked_code
from device.state_folder import StateFolder
from models.io.console import json_option, print_json


@click.command()
@state_option
@click.option(
    "--operator", metavar="ID", help="Who is doing this, for the audit trail. [default: your login name]"
)
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@json_option
def command(state: StateFolder, operator: str | None, dry_run: bool, as_json: bool) -> None:
    """Free space by deleting raw samples that have a copy elsewhere. Every record stays.

    In a fleet, these are the samples that the fleet has acknowledged. In no fleet, they are those that were exported.
    """
    from device.store import Store
    from device.store.prune import prunable, prune

    with Store(state, create=False) as store:
        if dry_run:
            sizes = [size for _, size in prunable(store, exported=True)]
            samples, freed_mb = len(sizes), round(sum(sizes) / 2**20, 1)
        else:
            pruned = prune(store, checked_code("operator", operator or getpass.getuser()))
            samples, freed_mb = pruned.samples, pruned.freed_mb
    if as_json:
        print_json({"samples": samples, "freed_mb": freed_mb, "free_mb": state.free_mb(), "dry_run": dry_run})
    elif samples:
        done = "Would delete" if dry_run else "Deleted"
        click.echo(f"{done} {samples} raw samples ({freed_mb} MB). Free space now: {state.free_mb()} MB.")
    else:
        step = "Sync with the fleet" if state.is_enrolled else "Export the samples"
        click.echo(f"Nothing can be deleted, since no stored sample has a copy elsewhere. {step} first.")
