"""`fleet publish` and `withdraw`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.analysis.allow_options import UNFIT, allow_options
from models.errors import InputError
from models.io.console import json_option
from training.fleet.commands.common import tell, unlock, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet


@click.command()
@with_fleet
@click.argument("path", metavar="BUNDLE", type=Path)
@click.option("--group", metavar="NAME", help="For this group only, instead of every device.")
@allow_options(
    UNFIT | {"simulated": "was trained on simulated data", "subjects": "contains subjects' samples"}
)
@click.option("--dry-run", is_flag=True, help="Check it and say what it would change, but publish nothing.")
@json_option
def publish(
    fleet: "Fleet", path: Path, group: str | None, allowed: set[str], dry_run: bool, as_json: bool
) -> None:
    """Sign a model, which devices take at their next sync."""
    from training.fleet.register import known_group
    from training.fleet.releases.impact import estimate_impact
    from training.fleet.releases.vetting import vet_bundle

    model, data, overrides = vet_bundle(path, allowed)
    bundle = model.bundle
    with fleet.database.reading() as connection:
        impact = estimate_impact(connection, model, group and (known_group(connection, group) or group))
    release = None if dry_run else unlock(fleet).publish(bundle, data, group)
    fields = {"release": release, "model": bundle.id, "assay": bundle.assay, "simulated": bundle.simulated}
    audience = f"the group {group}" if group else "every device"
    sentences = [
        f"{'Would publish' if dry_run else 'Published'} the {bundle.assay} model {bundle.id} for {audience}."
    ]
    if bundle.simulated:
        sentences.append("It was trained on simulated data, so only emulated devices take it.")
    sentences.append(impact.describe())
    tell(
        as_json,
        fields | {"group": group, "overrides": overrides, "recent": asdict(impact)},
        " ".join(sentences),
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
