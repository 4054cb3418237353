"""`fleet publish` and `withdraw`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.errors import InputError
from models.io.console import json_option
from training.fleet.commands.common import tell, unlock, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet


@click.command()
@with_fleet
@click.argument("path", metavar="BUNDLE", type=Path)
@click.option("--group", metavar="NAME", help="For this group only, instead of every device.")
@click.option("--allow-chance", "chance", is_flag=True, help="Even if it is no better than chance.")
@click.option(
    "--allow-simulated", "simulated", is_flag=True, help="Even if it was trained on simulated data."
)
@click.option("--allow-subjects", "subjects", is_flag=True, help="Even if it contains subjects' samples.")
@json_option
def publish(fleet: "Fleet", path: Path, group: str | None, as_json: bool, **waivers: bool) -> None:
    """Sign a model, which devices take at their next sync."""
    from training.fleet.releases.vetting import vet_bundle

    bundle, data = vet_bundle(path, [name for name, given in waivers.items() if given])
    release = unlock(fleet).publish(bundle, data, group)
    fields = {"release": release, "model": bundle.id, "assay": bundle.assay, "simulated": bundle.simulated}
    audience = f"the group {group}" if group else "every device"
    caveat = (
        " It was trained on simulated data, so only emulated devices take it." if bundle.simulated else ""
    )
    tell(
        as_json,
        fields | {"group": group},
        f"Published the {bundle.assay} model {bundle.id} for {audience}.{caveat}",
    )


@click.command()
@with_fleet
@click.argument("model")
@json_option
def withdraw(fleet: "Fleet", model: str, as_json: bool) -> None:
    """Take back MODEL (its id, or the start of it). Its devices return to the release before."""
    from training.fleet.register import all_releases, releases_for

    with fleet.database.reading() as connection:
        standing = [release for release in all_releases(connection) if not release.withdrawn]
    matches = {
        release.model: release.assay for release in standing if release.model.startswith(model.lower())
    }
    if len(matches) != 1 or not model:
        raise InputError(f"{model!r} does not name one published model; `fleet status` lists them")
    ((model, assay),) = matches.items()
    unlock(fleet).withdraw(model)
    general = releases_for([release for release in standing if release.model != model], None).get(assay)
    after = f"run {general.model}" if general else "collect samples with no model"
    fields = {"withdrawn": model, "assay": assay, "model": general.model if general else None}
    tell(
        as_json,
        fields,
        f"Withdrew {model}. For the {assay} assay, devices with no release of their group's {after}.",
    )
