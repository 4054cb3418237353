"""Following a fleet's clock. The device's own never runs back, so a person confirms a large step forward."""

from datetime import datetime, timedelta

from device.store.store import Store
from models.errors import InputError
from models.records.details import ClockJump

MAX_UNCONFIRMED = timedelta(days=7)


def follow_time(store: Store, offered: datetime) -> None:
    now = store.clock.now()
    if now.trusted or offered <= now.utc:
        return
    last = store.newest(ClockJump)
    if offered - now.utc <= MAX_UNCONFIRMED:
        store.remember_time(offered)
        if pending_time(store):  # the fleet's clock has been put right
            store.append(ClockJump(to=offered, accepted=True))
    elif not last or last.details.accepted or abs(offered - last.details.to) > MAX_UNCONFIRMED:
        store.append(ClockJump(to=offered))


def pending_time(store: Store) -> datetime | None:
    """The time that a fleet has offered, while nobody has said whether it is right."""
    last, now = store.newest(ClockJump), store.clock.now()
    is_open = last and last.details.accepted is None and not now.trusted and last.details.to > now.utc
    return last.details.to if last and is_open else None


def describe_pending(offered: str) -> str:
    return (
        f"The fleet says that it is {offered[:10]} or later, which is far ahead of this device's clock. "
        "If that is right, run `breathprint clock --accept --operator ID`; if not, use --refuse."
    )


def confirm_time(store: Store, operator: str, accept: bool) -> ClockJump:
    """Raises InputError if no time is pending."""
    if not (offered := pending_time(store)):
        raise InputError("no change of the clock is waiting to be confirmed", "nothing_pending")
    if accept:
        store.remember_time(offered)
    answer = ClockJump(to=offered, accepted=accept, operator=operator)
    store.append(answer)
    return answer
