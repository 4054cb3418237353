"""The pages about the whole fleet: what needs attention, the review lists, rates, performance and releases."""

from collections import Counter

from flask import Blueprint, abort, render_template, request
from sqlalchemy import func, select

from training.fleet.attention import count_tests, device_problems, test_lists
from training.fleet.db.rows import ListedResult, fetch
from training.fleet.db.schema import DEVICE_SITE, devices, results
from training.fleet.overview import (
    describe_devices,
    describe_releases,
    describe_software,
    rates_by,
    signature_warning,
)
from training.fleet.performance import count_judged, with_figures
from training.fleet.web.common import (
    as_page,
    current_fleet,
    fetch_page,
    limit_to_page,
    visible,
    visible_results,
)

routes = Blueprint("listings", __name__)

_SHOWN = 5  # of each list that needs attention
# choice: (what is grouped, what is shown)
_RATES = {
    "site": (results.c.site, results.c.site),
    "device": (devices.c.name, devices.c.name),
    "lot": (results.c.lot_key, results.c.lot),
    "operator": (results.c.site + " " + results.c.operator_key, results.c.operator),
}
_PERFORMANCE = {"model": results.c.assay, "site": results.c.site, "lot": results.c.lot_key}


@routes.get("/")
def attention() -> str:
    fleet = current_fleet()
    warning = signature_warning(fleet)
    with fleet.database.reading() as connection:
        counts = count_tests(connection, visible())
        first = visible_results().order_by(results.c.number).limit(_SHOWN)
        lists = [
            (name, item, fetch(connection, first.where(item.condition), ListedResult))
            for name, item in test_lists().items()
            if item.advice and counts[name]
        ]
        chosen = select(devices).where(visible(DEVICE_SITE)).order_by(devices.c.name_key)
        problems = device_problems(describe_devices(connection, chosen, counted=None))
    return render_template("attention.html", warning=warning, lists=lists, counts=counts, problems=problems)


@routes.get("/review")
def queue() -> str:
    show, lists = request.args.get("show", "referred"), test_lists()
    chosen = lists.get(show) or abort(404)
    order = results.c.number if chosen.oldest_first else results.c.number.desc()
    with current_fleet().database.reading() as connection:
        counts = count_tests(connection, visible())
        page = fetch_page(connection, visible_results().where(chosen.condition).order_by(order), ListedResult)
    return render_template("queue.html", show=show, lists=lists, counts=counts, page=page)


@routes.get("/rates")
def rates() -> str:
    by = request.args.get("by", "lot")
    key, name = _RATES.get(by) or abort(404)
    query = rates_by(key).add_columns(func.min(name).label("name"), func.min(results.c.site).label("site"))
    query = query.select_from(results.join(devices) if by == "device" else results).where(visible())
    with current_fleet().database.reading() as connection:
        query = limit_to_page(query.order_by(func.max(results.c.number).desc()))
        page = as_page(connection.execute(query).all())
    return render_template("rates.html", by=by, choices=_RATES, page=page)


@routes.get("/performance")
def performance() -> str:
    by = request.args.get("by", "model")
    if by not in _PERFORMANCE:
        abort(404)
    with current_fleet().database.reading() as connection:
        rows = connection.execute(limit_to_page(count_judged(_PERFORMANCE[by], visible()))).all()
        page = as_page(with_figures(connection, rows, _PERFORMANCE[by], visible()))
    return render_template("performance.html", by=by, choices=_PERFORMANCE, page=page)


@routes.get("/releases")
def release_list() -> str:
    with current_fleet().database.reading() as connection:
        chosen = select(devices).where(visible(DEVICE_SITE), devices.c.revoked.is_(None))
        statuses = [
            device.status for device in describe_devices(connection, chosen, counted=None) if device.status
        ]
        return render_template(
            "releases.html",
            releases=describe_releases(connection),
            software=describe_software(connection),
            models=Counter(facts.model for status in statuses for facts in status.assays.values()),
            versions=Counter(status.software for status in statuses),
        )
