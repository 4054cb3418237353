"""The pages that list things: devices, rates, releases, the review queue and a subject's history."""

from typing import Any

from flask import Blueprint, abort, render_template, request
from sqlalchemy import Select, func, select

from models.records.identity import code_key
from training.fleet.db.schema import IS_COLLECTED, IS_REFERRAL, devices, events, results
from training.fleet.overview import describe_devices, describe_releases, rates_by, signature_warning
from training.fleet.register import checked_name, find_device
from training.fleet.web.common import as_page, current_fleet, fetch_page, limit_to_page

routes = Blueprint("listings", __name__)

_REFERRED, _COLLECTED = ~results.c.void & IS_REFERRAL, ~results.c.void & IS_COLLECTED
# name: (title, which results, whether the oldest comes first)
QUEUES = {
    "referred": ("Referred", _REFERRED & results.c.decision.is_(None), True),
    "collected": ("Collected, with no diagnosis", _COLLECTED & results.c.diagnosis.is_(None), True),
    "decided": ("Decided", _REFERRED & results.c.decision.is_not(None), False),
}
_RATES = {"device": devices.c.name, "lot": results.c.lot, "operator": results.c.operator}


def listed_results() -> Select[Any]:
    return select(results, devices.c.name.label("device_name")).join(devices)


@routes.get("/")
def device_list() -> str:
    fleet = current_fleet()
    chosen = limit_to_page(select(devices).order_by(devices.c.revoked.is_not(None), devices.c.name_key))
    warning = signature_warning(fleet)
    with fleet.database.reading() as connection:
        return render_template(
            "devices.html", page=as_page(describe_devices(connection, chosen)), warning=warning
        )


@routes.get("/trail")
def trail() -> str:
    show = "events" if request.args.get("show") == "events" else "tests"
    with current_fleet().database.reading() as connection:
        number = find_device(connection, request.args["name"]).number
        (device,) = describe_devices(connection, select(devices).where(devices.c.number == number))
        query = listed_results().where(results.c.device == number).order_by(results.c.number.desc())
        if show == "events":
            has_no_page = ~select(results.c.id).where(results.c.id == events.c.id).exists()
            query = (
                select(events)
                .where(events.c.device == number, has_no_page)
                .order_by(events.c.sequence.desc())
            )
        return render_template("trail.html", device=device, show=show, page=fetch_page(connection, query))


@routes.get("/rates")
def rates() -> str:
    by = request.args.get("by", "lot")
    if by not in _RATES:
        abort(404)
    query = rates_by(_RATES[by]).select_from(results.join(devices) if by == "device" else results)
    with current_fleet().database.reading() as connection:
        page = fetch_page(connection, query.order_by(func.max(results.c.number).desc()))
    return render_template("rates.html", by=by, choices=_RATES, page=page)


@routes.get("/releases")
def release_list() -> str:
    with current_fleet().database.reading() as connection:
        return render_template("releases.html", releases=describe_releases(connection))


@routes.get("/review")
def queue() -> str:
    show = request.args.get("show", "referred")
    if show not in QUEUES:
        abort(404)
    _, condition, oldest_first = QUEUES[show]
    query = (
        listed_results()
        .where(condition)
        .order_by(results.c.number if oldest_first else results.c.number.desc())
    )
    tallies = select(*(func.count().filter(item[1]) for item in QUEUES.values())).where(
        results.c.outcome == "refer"
    )
    with current_fleet().database.reading() as connection:
        counts = connection.execute(tallies).one()
        tabs = {name: (item[0], count) for (name, item), count in zip(QUEUES.items(), counts, strict=True)}
        return render_template("queue.html", show=show, tabs=tabs, page=fetch_page(connection, query))


@routes.get("/subject")
def subject() -> str:
    code = checked_name("subject's code", request.args["code"])
    query = listed_results().where(results.c.subject_key == code_key(code))
    with current_fleet().database.reading() as connection:
        page = fetch_page(connection, query.order_by(results.c.time.desc(), results.c.number.desc()))
    return render_template("subject.html", code=code, page=page)
