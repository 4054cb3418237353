"""One result: what stands, its sample, the model's reading, and the forms that a reviewer fills in.

Each form carries the version of the test that it was opened on. A form that is out of date, or has a mistake, records
nothing and comes back as it was filled in.
"""

from uuid import UUID

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection, select
from werkzeug import Response

from models.errors import InputError
from models.records.identity import fold
from models.records.samples import Photo, Spectrum
from training.fleet.attention import test_lists
from training.fleet.db.history import Entry, History, load_histories
from training.fleet.db.results import lock_results
from training.fleet.db.rows import ListedResult, fetch
from training.fleet.db.samples import load_sample
from training.fleet.db.schema import IS_DOUBTFUL, results, samples
from training.fleet.register import checked_name
from training.fleet.review import reviews
from training.fleet.review.classes import is_placeholder, known_classes, lookalike
from training.fleet.review.similar_cases import Match, similar_cases
from training.fleet.web import pictures
from training.fleet.web.claims import Claims
from training.fleet.web.common import current_fleet, visible, visible_results

routes = Blueprint("results", __name__)
_TEST = "/results/<uuid:identity>"
_MAX_REVIEWERS = 200  # at work at once


@routes.get(_TEST)
def show(identity: UUID) -> str:
    with current_fleet().database.reading() as connection:
        return _test_page(connection, *_find(connection, identity))


@routes.get("/review/next")
def next_referral() -> Response:
    query = (
        select(results.c.id).where(test_lists()["referred"].condition, visible()).order_by(results.c.number)
    )
    with current_fleet().database.reading() as connection:
        waiting = [
            name
            for name in connection.scalars(query.limit(_MAX_REVIEWERS))
            if name != request.args.get("after")
        ]
    free = _claims().take_first(g.user.name, waiting)
    return redirect(url_for(".show", identity=free) if free else url_for("listings.queue"), 303)


@routes.get(f"{_TEST}/picture")
def picture(identity: UUID) -> Response:
    with current_fleet().database.reading() as connection:
        if not connection.scalar(select(results.c.id).where(results.c.id == str(identity), visible())):
            abort(404)
        record = load_histories(connection, [str(identity)])[str(identity)].record
        sample = load_sample(connection, record.sample)
    if isinstance(sample, Photo):
        return Response(pictures.photo_jpeg(sample, "small" in request.args), content_type="image/jpeg")
    if not isinstance(sample, Spectrum):
        abort(404)
    bands = record.explanation.bands if record.explanation else None
    width = pictures.NARROW if "narrow" in request.args else pictures.WIDE
    plot = pictures.plot_spectrum(sample, [band.shift_cm1 for band in bands or ()], width)
    return Response(render_template("spectrum.svg", plot=plot), content_type="image/svg+xml")


@routes.post(f"{_TEST}/decision")
def decide(identity: UUID) -> ResponseReturnValue:
    choice, other = request.form.get("choice", ""), request.form.get("other", "").strip()
    with current_fleet().database.writing() as connection:
        result, history = _find(connection, identity, lock=True)
        if _was_just_sent(history, history.decision, choice or other, request.form.get("note", "")):
            return _back_to(identity, "decision")
        if _missed(history) or result.void:
            return _test_page(connection, result, history), 409
        try:
            if choice and other:
                raise InputError("choose a decision or write one, not both")
            reviews.record_decision(
                connection, history, choice or other, request.form.get("note", ""), g.user.name
            )
        except InputError as error:
            return _test_page(connection, result, history, str(error)), 400
    return _back_to(identity, "decision")


@routes.post(f"{_TEST}/told")
def told(identity: UUID) -> ResponseReturnValue:
    with current_fleet().database.writing() as connection:
        result, history = _find(connection, identity, lock=True)
        if _missed(history):
            return _test_page(connection, result, history), 409
        reviews.record_told(connection, history, request.form.get("how", ""), g.user.name)
    return _back_to(identity, "told")


@routes.get(f"{_TEST}/diagnosis")
def diagnosis_form(identity: UUID) -> str:
    """A page of its own, which shows neither the model's reading nor a reviewer's."""
    with current_fleet().database.reading() as connection:
        return _diagnosis_page(connection, *_find(connection, identity))


@routes.post(f"{_TEST}/diagnosis")
def diagnose(identity: UUID) -> ResponseReturnValue:
    with current_fleet().database.writing() as connection:
        result, history = _find(connection, identity, lock=True)
        is_retraction = "retract" in request.form
        if _was_just_sent(
            history, history.diagnosis, request.form.get("diagnosis", ""), request.form.get("basis", "")
        ):
            return _back_to(identity, "diagnosis")
        if _missed(history) or (result.void and not is_retraction):
            return _diagnosis_page(connection, result, history), 409
        try:
            why = request.form.get("reason" if is_retraction else "basis", "")
            basis = checked_name("reason" if is_retraction else "basis", why, reviews.MAX_NOTE_LENGTH)
            text = None if is_retraction else _typed_diagnosis(connection, result.assay)
        except InputError as error:
            return _diagnosis_page(connection, result, history, str(error), error.code == "new_class"), 400
        # Someone at the device is waiting on a referral, and a diagnosis answers it.
        answers = bool(text and result.is_referral)
        reviews.record_diagnoses(
            connection, [reviews.Diagnosis(result.id, text, basis)], g.user.name, tell_device=answers
        )
    return _back_to(identity, "diagnosis" if text else "retraction")


@routes.post(f"{_TEST}/doubt")
def settle_doubt(identity: UUID) -> ResponseReturnValue:
    """Whose diagnosis it is, is one question for all of a person's tests."""
    is_theirs = request.form["answer"] == "confirm"
    with current_fleet().database.writing() as connection:
        lock_results(connection)
        result, history = _find(connection, identity)
        if _missed(history):
            return _test_page(connection, result, history), 409
        if not result.diagnosis_in_doubt:
            return _test_page(connection, result, history, "the diagnosis is no longer in doubt"), 409
        alike = select(results.c.id).filter_by(person=result.person, diagnosis=result.diagnosis)
        text, basis = (
            (result.diagnosis, "It is this person's.") if is_theirs else (None, "It was another person's.")
        )
        tests = connection.scalars(alike.where(IS_DOUBTFUL, visible()))
        reviews.record_diagnoses(
            connection, [reviews.Diagnosis(test, text, basis) for test in tests], g.user.name
        )
    return _back_to(identity, "doubt")


def _typed_diagnosis(connection: Connection, assay: str) -> str:
    typed = checked_name("diagnosis", request.form.get("diagnosis", ""), reviews.MAX_DIAGNOSIS_LENGTH)
    classes = known_classes(connection, assay)
    if fold(typed) in classes:
        return classes[fold(typed)]
    if is_placeholder(typed):
        raise InputError(f"{typed} is not a diagnosis; come back when there is one")
    if request.form.get("new_class") != typed:
        alike = lookalike(typed, classes.values())
        hint = f" (did you mean {alike}?)" if alike else ""
        raise InputError(
            f"{typed} would be a new class to train on{hint}. Correct it, or tick the box", "new_class"
        )
    return typed


def _test_page(
    connection: Connection, result: ListedResult, history: History, problem: str | None = None
) -> str:
    record = history.record
    return render_template(
        "result.html",
        result=result,
        record=record,
        history=history,
        missed=_missed(history),
        problem=problem,
        others=[] if record.decision or result.diagnosis else _claims().open(g.user.name, result.id),
        tiles=pictures.tile_map(record.explanation),
        has_sample=bool(connection.scalar(select(samples.c.digest).where(samples.c.digest == record.sample))),
        similar=[
            (case, _small_plot(connection, case, result.assay))
            for case in similar_cases(connection, result, visible())
        ],
        classes=list(record.probabilities or known_classes(connection, record.assay).values()),
        limits=reviews,
    )


def _small_plot(connection: Connection, case: Match, assay: str) -> pictures.Plot | None:
    """A spectrum is drawn within the page, which a browser shows much sooner than a picture of its own."""
    sample = load_sample(connection, case.sample) if assay == Spectrum.assay else None
    return pictures.plot_spectrum(sample, (), pictures.SMALL) if isinstance(sample, Spectrum) else None


def _diagnosis_page(
    connection: Connection,
    result: ListedResult,
    history: History,
    problem: str | None = None,
    is_new: bool = False,
) -> str:
    return render_template(
        "diagnosis.html",
        result=result,
        history=history,
        missed=_missed(history),
        problem=problem,
        new_class=checked_name("diagnosis", request.form["diagnosis"], reviews.MAX_DIAGNOSIS_LENGTH)
        if is_new
        else None,
        classes=known_classes(connection, result.assay).values(),
        limits=reviews,
    )


def _find(connection: Connection, identity: UUID, *, lock: bool = False) -> tuple[ListedResult, History]:
    query = visible_results().where(results.c.id == str(identity))
    (result,) = fetch(connection, query, ListedResult) or abort(404, "There is no such test at your sites.")
    if lock:
        lock_results(connection, result.device)
        return _find(connection, identity)
    return result, load_histories(connection, [result.id])[result.id]


def _missed(history: History) -> list[Entry]:
    """What has been said since the form in this request was opened."""
    if request.method != "POST" and "version" not in request.args:
        return []
    try:
        return history.since(request.values.get("version", ""))
    except ValueError:
        return history.entries


def _was_just_sent(history: History, standing: Entry | None, text: str, note: str) -> bool:
    """After a double click, the second copy of a form finds only its own first copy, and must not say "Not sent"."""
    missed = _missed(history)
    return (
        standing is not None
        and standing in missed
        and all(entry.review and entry.by == g.user.name for entry in missed)
        and (fold(standing.text or ""), fold(standing.note)) == (fold(text), fold(note))
    )


def _claims() -> Claims:
    claims: Claims = current_app.config["CLAIMS"]
    return claims


def _back_to(identity: UUID, done: str) -> Response:
    return redirect(url_for(".show", identity=identity, done=done), 303)
