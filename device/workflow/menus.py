"""What each menu offers."""

import string
from typing import Any

from device.workflow.state import Choice, Facts, State, Step

YEARS_AHEAD = 10
# It wraps, so Delete is one press back from Done.
WHEEL = (Choice.DONE, *string.digits, *string.ascii_uppercase, "-", Choice.DELETE)


def choices(state: State, facts: Facts) -> list[Any]:
    """Empty for a step that has no menu."""
    match state.step:
        case Step.HOME:
            sync = [Choice.SYNC] if facts.enrolled else []
            return [Choice.TEST, Choice.HISTORY, Choice.STATUS, Choice.SERVICE, *sync, Choice.SWITCH_OFF]
        case Step.OPERATOR:
            return [*dict.fromkeys(record.operator for record in facts.history), Choice.SPELL]
        case Step.SUBJECT:
            return [
                Choice.NEW_SUBJECT,
                Choice.SPELL,
                *dict.fromkeys(record.subject for record in facts.history),
            ]
        case Step.ASSAY:
            return list(facts.assays)
        case Step.LOT:
            return [*facts.assays[state.form.assay].lots, Choice.SPELL]
        case Step.SPELL:
            return list(WHEEL)
        case Step.YEAR:
            year = facts.now.utc.year
            return [*range(year, year + YEARS_AHEAD), year - 1, Choice.NO_EXPIRY]
        case Step.MONTH:
            return list(range(1, 13))
        case Step.HISTORY:
            return list(facts.history)
        case Step.SERVICE:
            return [Choice.CONTROL, Choice.CALIBRATION, Choice.OVERRIDE]
        case Step.REASON:
            return [Choice.NO_MATERIAL, Choice.SUPERVISOR]
        case Step.DAMAGED:
            return [Choice.REBUILD, Choice.SWITCH_OFF]
    return []
