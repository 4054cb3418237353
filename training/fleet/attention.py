"""What someone should act on: lists of tests, and devices with a problem."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from training.fleet.db.database import now_text
from training.fleet.db.history import Delivery
from training.fleet.db.schema import (
    IS_COLLECTED,
    IS_CONFIRMED,
    IS_DOUBTFUL,
    IS_REFERRAL,
    UNREADABLE,
    devices,
    results,
)
from training.fleet.overview import DeviceSummary
from training.fleet.sync.chain import Notice

OVERDUE_DAYS = 7
SILENT_DAYS = 14

_LOST = "The fleet had lost events that it acknowledged, so it was probably restored from a backup."
_NOTICES = {
    Notice.FORKED: "Its history went back and took another path: it was restored from a backup, or its card was "
    "copied. Results from both paths are kept. Check any test that was corrected on both.",
    Notice.CLONED: "Two cards seem to be in use under this name. Their results all arrive, but count as one site's. "
    "Enrol one of them under a name of its own.",
    Notice.HOST_RESTORED: f"{_LOST} The device sends them again by itself. Diagnoses, and decisions that were not yet "
    "delivered, must be entered again if they were made after the backup.",
    Notice.SEND_ALL: f"{_LOST} Run `breathprint sync --all` on this device.",
}


class TestList(NamedTuple):
    title: str
    condition: ColumnElement[bool]
    advice: str = ""  # only a list that needs attention has any
    oldest_first: bool = True


class Problem(NamedTuple):
    device: str
    title: str
    detail: str
    notice: str | None = None  # if it can be dismissed


def test_lists() -> dict[str, TestList]:
    """None holds a void test. The most urgent come first."""
    overdue = now_text(-timedelta(days=OVERDUE_DAYS))
    # Release 0.2.0 left this text as the decision.
    undecided = results.c.decision.is_(None) | (results.c.decision == "Diagnosis retracted")
    untouched = undecided & ~IS_CONFIRMED
    is_revoked = results.c.device.in_(select(devices.c.number).where(devices.c.revoked.is_not(None)))
    stuck = (results.c.delivery == Delivery.AWAITED) & (is_revoked | (results.c.decision_time < overdue))
    lists = {
        "undelivered": TestList(
            "Decisions not delivered",
            stuck | (results.c.delivery == Delivery.REFUSED),
            f"The device refused the decision, is revoked, or has not taken it in {OVERDUE_DAYS} days. "
            "Tell the site another way, and note that on the test's page.",
        ),
        "positive": TestList(
            "Positive with no follow-up",
            (results.c.finding == "positive") & untouched,
            "These have neither a decision nor a confirmed diagnosis.",
        ),
        "overdue": TestList(
            "Old referrals",
            IS_REFERRAL & undecided & (results.c.received < overdue),
            f"These have waited more than {OVERDUE_DAYS} days for a decision.",
        ),
        "drift": TestList(
            "Results in doubt after drift",
            results.c.in_doubt & (results.c.outcome == "result") & untouched,
            "They were given shortly before a drift alarm, and may be wrong. Review each, or repeat the test.",
        ),
        "crossed": TestList(
            "Diagnoses that may be another person's",
            IS_DOUBTFUL,
            "Each came from a row of a sheet that fits several people, and is left out of cohorts and of Performance. "
            "Open the test to confirm or retract it, or import each site's sheet again with --site. If the tests "
            "are of one person, link the codes, or put the devices in one site.",
        ),
        "unreadable": TestList(
            "Records that cannot be read",
            results.c.outcome == UNREADABLE,
            "They are kept whole. Upgrade Breathprint on this host.",
        ),
        "referred": TestList("Referred", IS_REFERRAL & undecided),
        "collected": TestList("Collected, with no diagnosis", IS_COLLECTED & results.c.diagnosis.is_(None)),
        "decided": TestList("Decided", IS_REFERRAL & ~undecided, oldest_first=False),
    }
    return {name: item._replace(condition=item.condition & ~results.c.void) for name, item in lists.items()}


def count_tests(connection: Connection, visible: ColumnElement[bool]) -> dict[str, int]:
    """By list."""
    lists = test_lists()
    query = select(*(func.count().filter(item.condition) for item in lists.values())).select_from(results)
    return dict(zip(lists, connection.execute(query.where(visible)).one(), strict=True))


def device_problems(summaries: Iterable[DeviceSummary]) -> list[Problem]:
    return [problem for device in summaries if not device.revoked for problem in _problems(device)]


def _problems(device: DeviceSummary) -> Iterator[Problem]:
    name = device.name
    for assay, facts in device.status.assays.items() if device.status else ():
        if facts.drift:
            yield Problem(name, "Drift", f"It gives no {assay} results. {facts.drift}")
        if facts.control_passed is False:
            yield Problem(
                name, "Failed control", f"Its last {assay} control failed on {str(facts.control_time)[:10]}."
            )
    for model in device.withdrawn:
        yield Problem(
            name, "Withdrawn model", f"It still ran {model} when last heard from. It stops at its next sync."
        )
    if (device.last_contact or device.enrolled or "") < now_text(-timedelta(days=SILENT_DAYS)):
        heard = (
            f"was last heard from on {device.last_contact[:10]}"
            if device.last_contact
            else "has never been heard from"
        )
        yield Problem(name, "Silent", f"It {heard}.")
    for kind, time in device.notices.items():
        title = {Notice.FORKED: "Restored or copied", Notice.CLONED: "Copied card"}.get(
            Notice(kind), "Host restored"
        )
        yield Problem(name, title, f"{_NOTICES[Notice(kind)]} Seen on {time[:10]}.", kind)
    if device.gaps:
        detail = (
            "Some of its events have not arrived, and may include results. It is asked for them at each sync. "
            "If this stays, they were only on a card that has since been restored."
        )
        yield Problem(name, "Missing events", detail, "gaps")
