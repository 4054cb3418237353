"""One result: its sample, the model's reading, similar cases, and the forms that a reviewer fills in."""

from typing import Any
from uuid import UUID

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from sqlalchemy import Connection, Row, select
from werkzeug import Response

from models.errors import InputError
from models.records.event import AMENDMENT
from models.records.identity import fold
from models.records.samples import Photo, Spectrum
from models.records.stored import CurrentRecord
from training.fleet.db.results import load_results
from training.fleet.db.samples import load_sample
from training.fleet.db.schema import events, results, reviews, samples
from training.fleet.register import checked_name
from training.fleet.review.reviews import (
    MAX_DECISION_LENGTH,
    MAX_NOTE_LENGTH,
    known_classes,
    record_decision,
    record_diagnoses,
)
from training.fleet.review.similar_cases import similar_cases
from training.fleet.web import pictures
from training.fleet.web.common import current_fleet
from training.fleet.web.listings import QUEUES, listed_results

routes = Blueprint("results", __name__, url_prefix="/results/<uuid:identity>")


@routes.get("")
def show(identity: UUID) -> str:
    with current_fleet().database.reading() as connection:
        result = _find(connection, identity)
        record = _record(connection, identity)
        amendments = select(events).where(
            events.c.record == result.id, events.c.kind == AMENDMENT, events.c.device == result.device
        )
        said = connection.execute(
            select(reviews).where(reviews.c.record == result.id).order_by(reviews.c.number)
        ).all()
        corrections = connection.execute(
            amendments.where(events.c.id.not_in([review.id for review in said])).order_by(events.c.sequence)
        ).all()
        waiting = select(results.c.id).where(QUEUES["referred"][1], results.c.number != result.number)
        return render_template(
            "result.html",
            result=result,
            record=record,
            tiles=pictures.tile_map(record.explanation),
            has_sample=bool(
                connection.scalar(select(samples.c.digest).where(samples.c.digest == result.sample))
            ),
            similar=similar_cases(connection, result),
            reviews=said,
            corrections=corrections,
            classes=list(record.probabilities or known_classes(connection, result.assay).values()),
            next_id=connection.scalar(waiting.order_by(results.c.number).limit(1)),
            limits={"decision": MAX_DECISION_LENGTH, "note": MAX_NOTE_LENGTH},
        )


@routes.get("/picture")
def picture(identity: UUID) -> Response:
    small = "small" in request.args
    with current_fleet().database.reading() as connection:
        record = _record(connection, identity)
        sample = load_sample(connection, record.sample)
    if isinstance(sample, Photo):
        return Response(pictures.photo_jpeg(sample, small), content_type="image/jpeg")
    if not isinstance(sample, Spectrum):
        abort(404)
    bands = record.explanation.bands if record.explanation and not small else None
    plot = pictures.plot_spectrum(sample, [band.shift_cm1 for band in bands or ()], small)
    return Response(render_template("spectrum.svg", plot=plot), content_type="image/svg+xml")


@routes.post("/decision")
def decide(identity: UUID) -> Response:
    text = request.form.get("choice") or request.form.get("other", "")
    if request.form.get("choice") and request.form.get("other", "").strip():
        raise InputError("choose a decision or write one, not both")
    with current_fleet().database.writing() as connection:
        result = _find_unchanged(connection, identity)
        record_decision(connection, result, text, request.form.get("note", ""), g.user)
    return _back_to(result)


@routes.get("/diagnosis")
def diagnosis_form(identity: UUID) -> str:
    """A page of its own, which shows neither the model's reading nor a reviewer's."""
    with current_fleet().database.reading() as connection:
        result = _find(connection, identity)
        classes = known_classes(connection, result.assay).values()
    return render_template("diagnosis.html", result=result, classes=classes, max_length=MAX_NOTE_LENGTH)


@routes.post("/diagnosis")
def diagnose(identity: UUID) -> Response:
    basis = checked_name("basis", request.form.get("basis", ""), MAX_NOTE_LENGTH)
    with current_fleet().database.writing() as connection:
        result = _find_unchanged(connection, identity)
        diagnosis = None
        if "retract" not in request.form:
            typed = checked_name("diagnosis", request.form.get("diagnosis", ""))
            diagnosis = known_classes(connection, result.assay).get(fold(typed), typed)
        # Someone at the device is waiting on a referral, and a diagnosis answers it.
        answers = bool(diagnosis) and result.outcome == "refer" and result.code != "collected"
        record_diagnoses(connection, [(result, diagnosis, basis)], g.user, tell_device=answers)
    return _back_to(result)


def _find(connection: Connection, identity: UUID) -> Row[Any]:
    return connection.execute(listed_results().where(results.c.id == str(identity))).first() or abort(404)


def _find_unchanged(connection: Connection, identity: UUID) -> Row[Any]:
    result = _find(connection, identity)
    if request.form.get("subject") != result.subject:
        abort(409, "The device has corrected this test's subject since the page was opened. Open it again.")
    return result


def _record(connection: Connection, identity: UUID) -> CurrentRecord:
    return (next(load_results(connection, results.c.id == str(identity)), None) or abort(404)).record


def _back_to(result: Row[Any]) -> Response:
    return redirect(url_for(".show", identity=result.id), 303)
