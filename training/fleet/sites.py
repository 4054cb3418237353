"""Sites, and who is who. A subject's code means something only at its own site, until a user links two codes."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from models.errors import InputError
from models.records.identity import code_key, fold
from training.fleet.db.database import now_text
from training.fleet.db.results import lock_results, person_key, refresh_results
from training.fleet.db.schema import DEVICE_SITE, devices, events, results, same_subjects
from training.fleet.register import checked_name, find_device


class Subject(NamedTuple):
    site: str
    code: str


class Moved(NamedTuple):
    earlier: int  # the devices' results that were at other sites
    merged: int  # how many fewer people there are, as equal codes met in one site
    closed: list[str]  # sites that are left with no device and no result


def known_sites(connection: Connection) -> dict[str, str]:
    """By their folded form."""
    names = connection.scalars(select(DEVICE_SITE).union(select(results.c.site).distinct()))
    return {fold(name): name for name in sorted(names, key=fold)}


def find_site(connection: Connection, name: str) -> str:
    sites = known_sites(connection)
    if site := sites.get(fold(checked_name("site", name))):
        return site
    listed = (
        f"there are {', '.join(sites.values())}"
        if 0 < len(sites) <= 10
        else "`fleet status` gives each device's"
    )
    raise InputError(f"there is no site named {name}; {listed}")


def spell_site(connection: Connection, name: str) -> tuple[str, bool]:
    """The spelling that is in use, and whether the site is new."""
    name = checked_name("site", name)
    known = known_sites(connection).get(fold(name))
    return known or name, known is None


def move_devices(connection: Connection, names: Sequence[str], site: str, *, with_results: bool) -> Moved:
    """`site` comes from `spell_site`."""
    lock_results(connection)
    numbers = [find_device(connection, name).number for name in names]
    sites, people = known_sites(connection), select(func.count(results.c.person.distinct()))
    people_before = connection.scalars(people).one()
    connection.execute(devices.update().where(devices.c.number.in_(numbers)).values(site=site))
    elsewhere = select(results.c.id).where(results.c.device.in_(numbers), results.c.site != site)
    records = connection.scalars(elsewhere).all()
    if with_results:
        connection.execute(events.update().where(events.c.device.in_(numbers)).values(site=site))
        refresh_results(connection, records)
    closed = sorted(set(sites.values()) - set(known_sites(connection).values()))
    _move_links(connection, closed, site)
    return Moved(len(records), max(people_before - connection.scalars(people).one(), 0), closed)


def link_subjects(connection: Connection, first: Subject, other: Subject, by: str) -> None:
    """From now on the two are one person, along with any code that either is already linked to."""
    lock_results(connection)
    _join(connection, _tested(connection, first), _tested(connection, other), by)


def unlink_subject(connection: Connection, subject: Subject, by: str) -> None:
    """The other codes that it was linked to stay linked to each other."""
    lock_results(connection)
    own = _tested(connection, subject)
    person = _person(connection, own)
    others = [item for item in (person, *_linked_to(connection, person)) if item != own]
    if not others:
        raise InputError(f"{subject.code} at {subject.site} is linked to no other code")
    _point(connection, [own], own, by)
    _point(connection, others, others[0], by)


def person_names(connection: Connection) -> dict[str, Subject]:
    """Each person's site, and their code as it was first spelt there. The first to arrive comes first."""
    names: dict[str, Subject] = {}
    spellings: dict[str, str] = {}
    query = select(*results.c["person", "site", "subject"]).order_by(results.c.number)
    for row in connection.execute(query):
        names.setdefault(row.person, Subject(*row.person.split("\t")))
        spellings.setdefault(person_key(row.site, row.subject), row.subject)
    return {person: name._replace(code=spellings.get(person, name.code)) for person, name in names.items()}


def _tested(connection: Connection, subject: Subject) -> Subject:
    """With its code as a key, as the functions below take it."""
    key = code_key(subject.code)
    if not connection.scalar(select(results.c.id).filter_by(site=subject.site, subject_key=key).limit(1)):
        raise InputError(f"{subject.site} has no test of {subject.code}")
    return Subject(subject.site, key)


def _person(connection: Connection, subject: Subject) -> Subject:
    link = connection.execute(
        select(same_subjects).filter_by(site=subject.site, subject_key=subject.code)
    ).first()
    return Subject(link.first_site, link.first_subject) if link else subject


def _join(connection: Connection, first: Subject, other: Subject, by: str) -> None:
    kept, merged = _person(connection, first), _person(connection, other)
    if kept != merged:
        _point(connection, [merged, *_linked_to(connection, merged)], kept, by)


def _move_links(connection: Connection, closed: Sequence[str], site: str) -> None:
    """The codes of a site that has become part of another keep their links."""
    is_closed = same_subjects.c.site.in_(closed) | same_subjects.c.first_site.in_(closed)
    for link in connection.execute(same_subjects.delete().where(is_closed).returning(same_subjects)).all():
        first, other = (
            Subject(site if place in closed else place, key)
            for place, key in ((link.first_site, link.first_subject), (link.site, link.subject_key))
        )
        _join(connection, first, other, link.linked_by)
        tests = select(results.c.id).filter_by(person=person_key(link.first_site, link.first_subject))
        refresh_results(connection, connection.scalars(tests).all())


def _linked_to(connection: Connection, person: Subject) -> list[Subject]:
    query = select(same_subjects).filter_by(first_site=person.site, first_subject=person.code)
    return [Subject(row.site, row.subject_key) for row in connection.execute(query)]


def _point(connection: Connection, subjects: Sequence[Subject], person: Subject, by: str) -> None:
    connection.execute(
        same_subjects.delete().where(tuple_(*same_subjects.c["site", "subject_key"]).in_(subjects))
    )
    link = {"first_site": person.site, "first_subject": person.code, "linked_by": by, "time": now_text()}
    for site, key in set(subjects) - {person}:
        connection.execute(same_subjects.insert().values(site=site, subject_key=key, **link))
    tests = select(results.c.id).where(tuple_(*results.c["site", "subject_key"]).in_(subjects))
    refresh_results(connection, connection.scalars(tests).all())
