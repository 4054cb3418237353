"""`fleet enrol`, `revoke`, `group`, `site`, `link` and `status`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from models.errors import InputError
from models.io.console import json_option, print_json, printable
from training.fleet.commands.common import note, require_outside, tell, unlock, with_fleet

if TYPE_CHECKING:
    from models.records.message import Message
    from training.fleet.folder import Fleet
    from training.fleet.overview import DeviceSummary, ReleaseSummary


@click.command()
@with_fleet
@click.argument("name")
@click.option("--out", metavar="FILE", type=Path, required=True, help="The file to take to the device.")
@click.option("--group", metavar="NAME", help="Put the device in this group.")
@click.option("--site", metavar="NAME", help="Where it is used. By default it is a site of its own.")
@click.option("--replace", is_flag=True, help="Give a known device a new key; its old one stops working.")
@json_option
def enrol(
    fleet: "Fleet", name: str, out: Path, group: str | None, site: str | None, replace: bool, as_json: bool
) -> None:
    """Write the file that joins one device to the fleet."""
    from models.protocol.enrolment import write_enrolment
    from training.fleet.register import checked_name
    from training.fleet.sites import spell_site

    require_outside(fleet, out)
    if out.exists() and not replace:
        raise InputError(f"{out}: the file exists, and another device may still need it; name a new one")
    where = ""
    if site is not None or not replace:
        with fleet.database.reading() as connection:
            site, is_new = spell_site(connection, checked_name("device", name) if site is None else site)
        where = f", at {_site_text(site, is_new)}"
    enrolment = unlock(fleet).enrol(name, group, site=site, replace=replace)
    try:
        write_enrolment(out, enrolment)
    except OSError:
        note(f"{enrolment.name} is enrolled, but its file was not written: repeat this with --replace.")
        raise
    text = f"Wrote {out}. Give it to `breathprint enrol`. "
    text += f"The first device to sync with it becomes {enrolment.name}{where}."
    tell(as_json, {"name": enrolment.name, "file": str(out)}, text)


def _site_text(site: str, is_new: bool) -> str:
    """A misspelt site would otherwise pass unseen."""
    return f"the new site {site}" if is_new else site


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
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--to", "target", metavar="SITE", required=True, help="The site at which they are used.")
@click.option("--with-results", is_flag=True, help="Their earlier results are from that site too.")
@json_option
def site(fleet: "Fleet", names: tuple[str, ...], target: str, with_results: bool, as_json: bool) -> None:
    """Put devices in a site. Within a site, one subject code is one person."""
    from training.fleet.sites import move_devices, spell_site
    from training.fleet.users import limited_to

    with fleet.database.writing() as connection:
        target, is_new = spell_site(connection, target)
        moved = move_devices(connection, names, target, with_results=with_results)
        reviewers = limited_to(connection, moved.closed)
    text = f"Now at {_site_text(target, is_new)}: {', '.join(names)}."
    if moved.earlier:
        fate = "moved with them" if with_results else "stay at their own site; --with-results moves them"
        text += f" {moved.earlier} earlier results {fate}."
    if moved.merged:
        text += (
            f" {moved.merged} subjects now count as the same person as another with their code. "
            "If they are different people, move the devices back, with --with-results."
        )
    if reviewers:
        note(
            f"These reviewers have a site that is now gone; `fleet user --site` changes that: {', '.join(reviewers)}."
        )
    fields = {"moved": moved.earlier if with_results else 0, "merged": moved.merged}
    tell(as_json, {"devices": names, "site": target} | fields, text)


@click.command()
@with_fleet
@click.argument("subject", metavar="SITE CODE", nargs=2)
@click.option("--to", "other", metavar="SITE CODE", nargs=2, help="The code that the person had first.")
@click.option("--none", is_flag=True, help="Undo its link.")
@json_option
def link(
    fleet: "Fleet", subject: tuple[str, str], other: tuple[str, str] | None, none: bool, as_json: bool
) -> None:
    """Say that a subject's CODE at one SITE is the same person as another code."""
    if none == (other is not None):
        raise click.UsageError("give either --to SITE CODE or --none")
    from training.fleet.register import checked_name
    from training.fleet.sites import Subject, find_site, link_subjects, unlink_subject

    with fleet.database.writing() as connection:
        own, *first = (
            Subject(find_site(connection, pair[0]), checked_name("code", pair[1]))
            for pair in (subject, other)
            if pair
        )
        if first:
            link_subjects(connection, first[0], own, "command line")
        else:
            unlink_subject(connection, own, "command line")
    now = f"the same person as {first[0].code} at {first[0].site}" if first else "linked to no other code"
    tell(as_json, {"subject": subject, "to": other}, f"{own.code} at {own.site} is now {now}.")


@click.command()
@with_fleet
@json_option
def status(fleet: "Fleet", as_json: bool) -> None:
    """List the releases, the devices, and what needs attention."""
    from training.fleet import attention, overview

    with fleet.database.reading() as connection:
        releases, software = overview.describe_releases(connection), overview.describe_software(connection)
        devices, counts = (
            overview.describe_devices(connection),
            attention.count_tests(connection, overview.EVERY_TEST),
        )
    problems = attention.device_problems(devices)
    lists = {name: item for name, item in attention.test_lists().items() if item.advice and counts[name]}
    if as_json:
        summaries: dict[str, Sequence[Message]] = {
            "releases": releases,
            "software": software,
            "devices": devices,
        }
        needs = {
            "tests": {name: counts[name] for name in lists},
            "devices": [item._asdict() for item in problems],
        }
        print_json(
            {name: [item.to_json() for item in items] for name, items in summaries.items()}
            | {"attention": needs}
        )
    else:
        lines = [f"Releases: {len(releases)}", *map(_release_line, releases)]
        lines += [
            f"  software {item.version}  {item.published[:10]}  {item.state}, for {_audience(item.group)}"
            for item in software
        ]
        lines += [f"Devices: {len(devices)}", *("; ".join(_device_facts(item)) for item in devices)]
        lines += ["Needs attention:"] if lists or problems else []
        lines += [f"  {item.title}: {counts[name]}" for name, item in lists.items()]
        lines += [f"  {item.device}: {item.title}. {item.detail}" for item in problems]
        click.echo("\n".join(map(printable, lines)))
    note(overview.signature_warning(fleet))


def _audience(group: str | None) -> str:
    return f"group {group}" if group else "every device"


def _release_line(release: "ReleaseSummary") -> str:
    marks = [
        *(["simulated"] if release.simulated else []),
        *(f"--allow-{item.partition(':')[0].replace('_', '-')}" for item in release.overrides),
    ]
    start = f"  {release.release:>3}  {release.published[:10]}  {release.assay:<8} {release.model}"
    return f"{start}  {release.state}, for {_audience(release.group)}" + "".join(
        f" [{mark}]" for mark in marks
    )


def _device_facts(device: "DeviceSummary") -> Iterator[str]:
    heard = f"heard {device.last_contact[:10]} by {device.route}" if device.last_contact else "never heard"
    yield f"  {device.name}: {'REVOKED' if device.revoked else heard}"
    if device.site != device.name:
        yield f"site {device.site}"
    if device.status:
        yield f"version {device.status.software}"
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
