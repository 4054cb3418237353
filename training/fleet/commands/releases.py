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
@click.argument("path", metavar="BUNDLE|KIT", type=Path)
@click.option("--group", metavar="NAME", help="For this group only, instead of every device.")
@allow_options(
    UNFIT | {"simulated": "was trained on simulated data", "subjects": "contains subjects' samples"}
)
@click.option("--dry-run", is_flag=True, help="Check it and say what it would change, but publish nothing.")
@json_option
def publish(
    fleet: "Fleet", path: Path, group: str | None, allowed: set[str], dry_run: bool, as_json: bool
) -> None:
    """Sign a model, or the software in a kit's folder. Devices take it at their next sync."""
    if path.is_dir():
        _publish_software(fleet, path, group, dry_run, as_json)
        return
    from models.analysis.format import stored_format
    from training.fleet.releases.impact import estimate_impact
    from training.fleet.releases.readiness import must_wait, require_group
    from training.fleet.releases.vetting import vet_bundle

    model, data, overrides = vet_bundle(path, allowed)
    bundle = model.bundle
    with fleet.database.reading() as connection:
        group_name = require_group(connection, group)
        impact = estimate_impact(connection, model, group_name)
        waiting = must_wait(connection, stored_format(data), group_name)
    release = None if dry_run else unlock(fleet).publish(bundle, data, group, overrides)
    fields = {"release": release, "model": bundle.id, "assay": bundle.assay, "simulated": bundle.simulated}
    audience = f"the group {group}" if group else "every device"
    sentences = [
        f"{'Would publish' if dry_run else 'Published'} the {bundle.assay} model {bundle.id} for {audience}."
    ]
    if bundle.simulated:
        sentences.append("It was trained on simulated data, so only emulated devices take it.")
    sentences.append(impact.describe())
    if waiting:
        sentences.append(
            f"These devices keep what they have until they get newer software: {', '.join(waiting)}."
        )
    tell(
        as_json,
        fields | {"group": group, "overrides": overrides, "recent": asdict(impact), "waiting": waiting},
        " ".join(sentences),
    )


def _publish_software(fleet: "Fleet", kit: Path, group: str | None, dry_run: bool, as_json: bool) -> None:
    from training.fleet.releases.kit import read_kit
    from training.fleet.releases.readiness import need_the_installer, require_group, run_newer_software
    from training.fleet.releases.software import require_not_older

    software = read_kit(kit)
    with fleet.database.reading() as connection:
        group_name = require_group(connection, group)
        require_not_older(connection, software, group_name)
        unable = need_the_installer(connection, group_name)
        newer = run_newer_software(connection, software.version, group_name)
    release = None if dry_run else unlock(fleet).publish_software(software, kit / "wheels", group)
    audience = f"the group {group}" if group else "every device"
    text = f"{'Would publish' if dry_run else 'Published'} software {software.version} for {audience}."
    if unable:
        text += (
            f" These devices are not set up for software updates: {', '.join(unable)}. With release 0.2.0 they need "
            "the installer; with a later one, `sudo breathprint software trust`."
        )
    if newer:
        text += f" These run a higher version, and keep it unless it is withdrawn: {', '.join(newer)}."
    tell(
        as_json,
        {
            "release": release,
            "software": str(software.version),
            "group": group,
            "unable": unable,
            "newer": newer,
        },
        text,
    )


@click.command()
@with_fleet
@click.argument("name", metavar="MODEL|VERSION")
@json_option
def withdraw(fleet: "Fleet", name: str, as_json: bool) -> None:
    """Take back a MODEL (its id, or the start of it) or a software VERSION.

    Its devices return to the release before.
    """
    from training.fleet.register import all_releases, releases_for
    from training.fleet.releases.software import all_software

    with fleet.database.reading() as connection:
        standing = [release for release in all_releases(connection) if not release.withdrawn]
        versions = {release.version for release in all_software(connection) if not release.withdrawn}
    if name in versions:
        unlock(fleet).withdraw_software(name)
        text = f"Withdrew software {name}. Its devices return to the release before, if that can open their data."
        tell(as_json, {"withdrawn": name}, text)
        return
    matches = {release.model: release.assay for release in standing if release.model.startswith(name.lower())}
    if len(matches) != 1 or not name:
        raise InputError(f"{name!r} does not name one published model or version; `fleet status` lists them")
    ((model, assay),) = matches.items()
    without = unlock(fleet).withdraw(model, assay)
    general = releases_for([release for release in standing if release.model != model], None).get(assay)
    after = f"run {general.model}" if general else "collect samples with no model"
    text = f"Withdrew {model}. For the {assay} assay, devices with no release of their group's {after}."
    if without:
        text += f" These have no other release that their software can run: {', '.join(without)}."
    fields = {"withdrawn": model, "assay": assay, "model": general.model if general else None}
    tell(as_json, fields | {"without_model": without}, text)
