"""Finding a subject's tests, and saying that two codes are one person."""

from collections import defaultdict

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from sqlalchemy import Connection, select
from werkzeug import Response

from models.records.identity import code_key
from training.fleet.db.rows import ListedResult, fetch
from training.fleet.db.schema import results
from training.fleet.register import checked_name
from training.fleet.sites import Subject, known_sites, link_subjects, unlink_subject
from training.fleet.web.common import PAGE_ROWS, current_fleet, fetch_page, visible, visible_results

routes = Blueprint("subjects", __name__, url_prefix="/subject")


@routes.get("")
def find() -> str:
    """One person's tests, or a choice if the code is in use at several sites."""
    code = checked_name("subject's code", request.args["code"])
    using = select(results.c.person).where(results.c.subject_key == code_key(code), visible())
    if "site" in request.args:
        using = using.where(results.c.site == checked_name("site", request.args["site"]))
    with current_fleet().database.reading() as connection:
        people: dict[str, dict[tuple[str, str], Subject]] = defaultdict(dict)
        codes = select(*results.c["person", "site", "subject", "subject_key"]).distinct()
        for row in connection.execute(
            codes.where(results.c.person.in_(using), visible()).order_by(results.c.site)
        ):
            people[row.person].setdefault((row.site, row.subject_key), Subject(row.site, row.subject))
        tests = visible_results().order_by(results.c.time.desc(), results.c.number.desc())
        moved = tests.where(results.c.former_keys.contains(f"\t{code_key(code)}\t", autoescape=True))
        return render_template(
            "subject.html",
            code=code,
            people=[list(subjects.values()) for subjects in people.values()],
            page=fetch_page(connection, tests.where(results.c.person.in_(people)), ListedResult)
            if len(people) == 1
            else None,
            moved=fetch(connection, moved.limit(PAGE_ROWS), ListedResult),
            sites=_own_sites(connection),
        )


@routes.post("/link")
def link() -> Response:
    with current_fleet().database.writing() as connection:
        first = _subject(connection, "")
        link_subjects(connection, first, _subject(connection, "other_"), g.user.name)
    return redirect(url_for(".find", code=first.code, site=first.site), 303)


@routes.post("/unlink")
def unlink() -> Response:
    with current_fleet().database.writing() as connection:
        subject = _subject(connection, "")
        unlink_subject(connection, subject, g.user.name)
    return redirect(url_for(".find", code=subject.code, site=subject.site), 303)


def _own_sites(connection: Connection) -> list[str]:
    return [site for site in known_sites(connection).values() if g.user.sites is None or site in g.user.sites]


def _subject(connection: Connection, prefix: str) -> Subject:
    if (site := request.form[f"{prefix}site"]) not in _own_sites(connection):
        abort(404, "That is not one of your sites.")
    return Subject(site, checked_name("subject's code", request.form[f"{prefix}code"]))
