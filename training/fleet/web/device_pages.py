"""The list of devices, and each device's tests, controls and audit trail."""

from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from sqlalchemy import Connection, Row, select
from werkzeug import Response

from models.records.event import RECORD
from models.records.identity import fold
from training.fleet.attention import device_problems
from training.fleet.db.rows import ListedResult, StoredEvent
from training.fleet.db.schema import DEVICE_SITE, devices, events, gaps, notices, results
from training.fleet.overview import describe_devices
from training.fleet.register import checked_name
from training.fleet.web.common import (
    as_page,
    current_fleet,
    fetch_page,
    limit_to_page,
    visible,
    visible_results,
)
from training.fleet.web.control_charts import control_charts

routes = Blueprint("devices", __name__)


class _TrailEvent(StoredEvent, frozen=True):
    subject: str | None  # of the test that it amends


@routes.get("/devices")
def device_list() -> str:
    order = (devices.c.revoked.is_not(None), devices.c.name_key)
    chosen = limit_to_page(select(devices).where(visible(DEVICE_SITE)).order_by(*order))
    with current_fleet().database.reading() as connection:
        return render_template("devices.html", page=as_page(describe_devices(connection, chosen, visible())))


@routes.get("/trail")
def trail() -> str:
    show = "events" if request.args.get("show") == "events" else "tests"
    with current_fleet().database.reading() as connection:
        number = _find(connection, request.args["name"]).number
        (device,) = describe_devices(connection, select(devices).where(devices.c.number == number), visible())
        own = (events.c.device == number) & visible(events.c.site)
        query = visible_results().where(results.c.device == number).order_by(results.c.number.desc())
        if show == "events":
            tests = events.outerjoin(results, (results.c.id == events.c.record) & visible())
            query = select(events, results.c.subject).select_from(tests).where(own, events.c.kind != RECORD)
            query = query.where(events.c.record.is_(None) | results.c.id.is_not(None)).order_by(
                events.c.number.desc()
            )
        return render_template(
            "trail.html",
            device=device,
            problems=device_problems([device]),
            charts=control_charts(connection, own),
            show=show,
            page=fetch_page(connection, query, _TrailEvent if show == "events" else ListedResult),
        )


@routes.post("/dismiss")
def dismiss() -> Response:
    kind = checked_name("notice", request.form["notice"])
    with current_fleet().database.writing() as connection:
        number = _find(connection, request.form["name"]).number
        if kind == gaps.name:
            connection.execute(gaps.delete().where(gaps.c.device == number))
        connection.execute(
            notices.update().filter_by(device=number, kind=kind).values(dismissed_by=g.user.name)
        )
    return redirect(url_for("listings.attention"), 303)


def _find(connection: Connection, name: str) -> Row[Any]:
    query = select(devices).where(
        devices.c.name_key == fold(checked_name("device", name)), visible(DEVICE_SITE)
    )
    return connection.execute(query).first() or abort(404, "There is no such device at your sites.")
