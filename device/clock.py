"""The time, on a board that may have no clock of its own and no network."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

EARLIEST = datetime(2025, 1, 1, tzinfo=UTC).timestamp()  # before this software existed
SLACK_S = 120  # a synchronised clock may be stepped back a little
_TIME_ERROR = 5  # ntp_gettime's answer when the kernel's clock is not synchronised
_RTC = Path("/sys/class/rtc/rtc0/since_epoch")


@dataclass(frozen=True)
class Moment:
    utc: datetime
    trusted: bool  # if not, the real time is `utc` or later


class LastKnown(NamedTuple):
    """What the store remembers of the time, in seconds."""

    latest: float = 0.0
    monotonic: float = 0.0  # the monotonic clock at `latest`
    latest_trusted: float = 0.0


class Clock:
    def __init__(self, recall: Callable[[], LastKnown]) -> None:
        self._recall = recall

    def now(self) -> Moment:
        return reckon(self._recall(), time.time(), time.monotonic(), _is_vouched_for())


def reckon(known: LastKnown, system: float, monotonic: float, vouched_for: bool) -> Moment:
    """Never earlier than the last known time, unless a good source corrects a time that was itself in doubt."""
    if vouched_for and system >= max(EARLIEST, known.latest_trusted - SLACK_S):
        return Moment(datetime.fromtimestamp(system, UTC), True)
    # Across a restart the difference undercounts, so this is a lower bound either way.
    floor = known.latest + max(0.0, monotonic - known.monotonic) if known.latest else 0.0
    return Moment(datetime.fromtimestamp(max(system, floor, EARLIEST), UTC), False)


def _is_vouched_for() -> bool:
    """A time that merely looks right is not enough: Raspberry Pi OS resumes from the last shutdown's."""
    import ctypes

    if 0 <= ctypes.CDLL(None).ntp_gettime(ctypes.create_string_buffer(128)) < _TIME_ERROR:
        return True
    try:
        return abs(int(_RTC.read_text()) - time.time()) < SLACK_S
    except (OSError, ValueError):
        return False
