"""Sites, and who is who. A subject's code means something only at its own site, until a user links two codes."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select, tuple_

from models.errors import InputError
from models.records.identity import code_key, fold
from training.fleet.db.database import now_text
from training.fleet.db.results import lock_results, person_key, refresh_results
from training.fleet.db.schema import DEVICE_SITE, devices, events, results, same_subjects
from training.fleet.register import checked_name, find_device


class Subject(NamedTuple):
    site: str
    code: str


def known_sites(connection: Connection) -> dict[str, str]:
    """By their folded form."""
    names = connection.scalars(select(DEVICE_SITE).union(select(results.c.site).distinct()))
    return {fold(name): name for name in sorted(names, key=fold)}


def find_site(connection: Connection, name: str) -> str:
    if site := known_sites(connection).get(fold(checked_name("site", name))):
        return site
    raise InputError(f"there is no site named {name}; `fleet status` gives each device's")


def move_devices(
    connection: Connection, names: Sequence[str], site: str, *, with_results: bool
) -> tuple[str, int]:
    """Returns the site as it is spelt, and how many of the devices' results were at other sites."""
    lock_results(connection)
    site = checked_name("site", site)
    site = known_sites(connection).get(fold(site), site)
    numbers = [find_device(connection, name).number for name in names]
    connection.execute(devices.update().where(devices.c.number.in_(numbers)).values(site=site))
    elsewhere = select(results.c.id).where(results.c.device.in_(numbers), results.c.site != site)
    records = connection.scalars(elsewhere).all()
    if with_results:
        connection.execute(events.update().where(events.c.device.in_(numbers)).values(site=site))
        refresh_results(connection, records)
    return site, len(records)


def link_subjects(connection: Connection, first: Subject, other: Subject, by: str) -> None:
    """From now on the two are one person, along with any code that either is already linked to."""
    lock_results(connection)
    kept, merged = (_person(connection, subject) for subject in (first, other))
    if kept != merged:
        _point(connection, [merged, *_linked_to(connection, merged)], kept, by)


def unlink_subject(connection: Connection, subject: Subject, by: str) -> None:
    """The other codes that it was linked to stay linked to each other."""
    lock_results(connection)
    person, own = _person(connection, subject), Subject(subject.site, code_key(subject.code))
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


def _person(connection: Connection, subject: Subject) -> Subject:
    own = (results.c.site == subject.site) & (results.c.subject_key == code_key(subject.code))
    if person := connection.scalar(select(results.c.person).where(own).limit(1)):
        return Subject(*person.split("\t"))
    raise InputError(f"{subject.site} has no test of {subject.code}")


def _linked_to(connection: Connection, person: Subject) -> list[Subject]:
    query = select(same_subjects).filter_by(first_site=person.site, first_subject=person.code)
    return [Subject(row.site, row.subject_key) for row in connection.execute(query)]


def _point(connection: Connection, subjects: Sequence[Subject], person: Subject, by: str) -> None:
    """Here each code is a key."""
    connection.execute(
        same_subjects.delete().where(tuple_(*same_subjects.c["site", "subject_key"]).in_(subjects))
    )
    link = {"first_site": person.site, "first_subject": person.code, "linked_by": by, "time": now_text()}
    for site, key in set(subjects) - {person}:
        connection.execute(same_subjects.insert().values(site=site, subject_key=key, **link))
    tests = select(results.c.id).where(tuple_(*results.c["site", "subject_key"]).in_(subjects))
    refresh_results(connection, connection.scalars(tests).all())
