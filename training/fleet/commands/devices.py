"""`fleet enrol`, `revoke`, `group` and `status`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.errors import InputError
from models.io.console import json_option, print_json, printable
from training.fleet.commands.common import note, require_outside, tell, unlock, with_fleet

if TYPE_CHECKING:
    from training.fleet.folder import Fleet
    from training.fleet.overview import DeviceSummary, ReleaseSummary


@click.command()
@with_fleet
@click.argument("name")
@click.option("--out", metavar="FILE", type=Path, required=True, help="The file to take to the device.")
@click.option("--group", metavar="NAME", help="Put the device in this group.")
@click.option("--replace", is_flag=True, help="Give a known device a new key; its old one stops working.")
@json_option
def enrol(fleet: "Fleet", name: str, out: Path, group: str | None, replace: bool, as_json: bool) -> None:
    """Write the file that joins one device to the fleet."""
    from models.protocol.enrolment import write_enrolment

    require_outside(fleet, out)
    if out.exists() and not replace:
        raise InputError(f"{out}: the file exists, and another device may still need it; name a new one")
    enrolment = unlock(fleet).enrol(name, group, replace=replace)
    try:
        write_enrolment(out, enrolment)
    except OSError:
        note(f"{enrolment.name} is enrolled, but its file was not written: repeat this with --replace.")
        raise
    text = f"Wrote {out}. Give it to `breathprint enrol`. The first device to sync with it becomes {enrolment.name}."
    tell(as_json, {"name": enrolment.name, "file": str(out)}, text)


@click.command()
@with_fleet
@click.argument("name")
@json_option
def revoke(fleet: "Fleet", name: str, as_json: bool) -> None:
    """Shut a lost or retired device out. Its results stay."""
    from training.fleet import register

    with fleet.database.writing() as connection:
        register.revoke(connection, name)
    tell(as_json, {"revoked": name}, f"Revoked {name}. It can send nothing, and read no later release.")


@click.command()
@with_fleet
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--to", "target", metavar="GROUP", help="The group to move them to.")
@click.option("--none", is_flag=True, help="Take them out of any group.")
@json_option
def group(fleet: "Fleet", names: tuple[str, ...], target: str | None, none: bool, as_json: bool) -> None:
    """Move devices into a group, which can be given a release first, or out of it."""
    if none == (target is not None):
        raise click.UsageError("give either --to GROUP or --none")
    unlock(fleet).move(list(names), target)
    where = "no group" if none else f"the group {target}"
    tell(as_json, {"devices": names, "group": target}, f"Now in {where}: {', '.join(names)}.")


@click.command()
@with_fleet
@json_option
def status(fleet: "Fleet", as_json: bool) -> None:
    """List the releases and devices."""
    from training.fleet.overview import describe_devices, describe_releases, signature_warning

    with fleet.database.reading() as connection:
        releases, devices = describe_releases(connection), describe_devices(connection)
    if as_json:
        print_json(
            {
                "releases": [item.to_json() for item in releases],
                "devices": [item.to_json() for item in devices],
            }
        )
    else:
        lines = [f"Releases: {len(releases)}", *map(_release_line, releases), f"Devices: {len(devices)}"]
        click.echo("\n".join(map(printable, [*lines, *("; ".join(_device_facts(item)) for item in devices)])))
    note(signature_warning(fleet))


def _release_line(release: "ReleaseSummary") -> str:
    audience = f"group {release.group}" if release.group else "every device"
    start = f"  {release.release:>3}  {release.published[:10]}  {release.assay:<8} {release.model}"
    return f"{start}  {release.state}, for {audience}{' [simulated]' if release.simulated else ''}"


def _device_facts(device: "DeviceSummary") -> Iterator[str]:
    heard = f"heard {device.last_contact[:10]} by {device.route}" if device.last_contact else "never heard"
    yield f"  {device.name}: {'REVOKED' if device.revoked else heard}"
    if device.group:
        yield f"group {device.group}"
    yield f"{device.counts.get('tests', 0)} tests"
    if unreadable := device.counts.get("unreadable"):
        yield f"{unreadable} that this version cannot read"
    for assay, facts in device.status.assays.items() if device.status else ():
        if due := device.due.get(assay, facts.model):
            yield f"{assay} {facts.model or 'none'}" + (f" ({due} is due)" if due != facts.model else "")
    if failed := device.failed_updates:
        yield f"failed updates: {failed.count} ({failed.message})"
