"""A laser that offers a time-limited exposure behind the lid switch, and no bare `on`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Protocol

from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.pins import Pins
from hw.settings import LaserSettings

_WATCH_S = 0.02
_START_S = 10.0  # for the exchanges that come before the light


class Head(Protocol):
    """Made from a `LaserSettings` and `Pins`. Each method raises Fault."""

    def arm(self, power_mw: float) -> None:
        """Does everything that takes time, without lighting it."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def power_mw(self) -> float | None:
        """The measured output, if the head can measure it."""


def open_head(settings: LaserSettings, pins: Pins) -> Head:
    head: Head = resolve_name(LASERS[settings.model].driver)(settings, pins)
    return head


class Laser:
    def __init__(self, head: Head, pins: Pins, settings: LaserSettings) -> None:
        self._head, self._pins, self._settings = head, pins, settings
        self._switching = threading.Lock()
        self._tripped: Fault | None = None
        self._wanted_mw = settings.power_mw
        self._deadline = 0.0

    def lid_is_closed(self) -> bool:
        return bool(self._pins.switch(self._settings.lid_pin).is_active)

    def is_enclosed(self) -> bool:
        """A lid that cannot be read counts as open."""
        try:
            return self.lid_is_closed()
        except Exception:  # lgpio raises its own errors
            return False

    def probe(self) -> None:
        """Raises the Fault with which the head would refuse a test. It gives no light."""
        if self.is_enclosed():  # otherwise its interlock is open, and rightly
            self._head.arm(self._settings.power_mw)

    def off(self, reason: Fault | None = None) -> None:
        """Safe from any thread; an exposure under way ends with `reason`. Raises Fault if the head does."""
        with self._switching:
            self._tripped = self._tripped or reason or Fault("cancelled")
            self._head.stop()

    def prepare(self, limit_s: float) -> None:
        """Makes sure of darkness, and refuses early an exposure that could not go ahead."""
        self.off()
        self._require_allowed(limit_s)

    @contextmanager
    def expose(self, power_mw: float, limit_s: float, waiting: Callable[[], None]) -> Iterator[float | None]:
        """Yields the measured power. Light ends with the block, after `limit_s`, or when the lid opens.

        `waiting` is called before the light and while it settles, and may raise. Call `check` often in the block.
        """
        self._require_allowed(limit_s)
        if power_mw > self._settings.allowed_mw:
            raise Fault("laser_power", f"{power_mw:g} mW is more than this device allows")
        self._wanted_mw = power_mw
        ended = threading.Event()
        self._deadline = time.monotonic() + self._settings.settle_s + _START_S
        watcher = threading.Thread(target=self._watch, args=(ended,), name="laser guard", daemon=True)
        self._tripped = None
        watcher.start()
        try:
            self._head.arm(power_mw)
            waiting()
            with self._switching:
                self.check()
                self._head.start()
            measured_mw = self._settle(waiting)
            self._deadline = time.monotonic() + limit_s
            yield measured_mw
            at_end_mw = self._head.power_mw()
            self.check()
            self._require_power(at_end_mw)
        finally:
            ended.set()
            try:
                self.off()
            finally:
                watcher.join()

    def check(self) -> None:
        """Raises the Fault that cut this exposure short, if any has."""
        if self._tripped:
            raise self._tripped
        if not self.lid_is_closed():
            raise Fault("lid_open")

    def _require_allowed(self, limit_s: float) -> None:
        allowed_s = self._settings.max_exposure_s
        if limit_s > allowed_s:
            raise Fault(
                "laser_error", f"the test needs {limit_s:.0f} s of light; max_exposure_s is {allowed_s:g}"
            )
        if not self.lid_is_closed():
            raise Fault("lid_open")

    def _settle(self, waiting: Callable[[], None]) -> float | None:
        deadline = time.monotonic() + self._settings.settle_s
        while not self._is_right(power_mw := self._head.power_mw()) and time.monotonic() < deadline:
            self.check()
            waiting()
            time.sleep(0.1)
        self.check()
        self._require_power(power_mw)
        return power_mw

    def _is_right(self, power_mw: float | None) -> bool:
        return power_mw is None or abs(power_mw / self._wanted_mw - 1) <= 0.1

    def _require_power(self, power_mw: float | None) -> None:
        if not self._is_right(power_mw):
            raise Fault("laser_power", f"it measures {power_mw:.3g} mW, not {self._wanted_mw:g}")

    def _watch(self, ended: threading.Event) -> None:
        """On a thread of its own, so that the light ends even if the caller has hung."""
        while not ended.wait(_WATCH_S):
            try:
                if not self.is_enclosed():
                    return self.off(Fault("lid_open"))
                if time.monotonic() > self._deadline:
                    return self.off(Fault("spectrometer_timeout", "the exposure overran its limit"))
            except Fault:
                continue  # the head did not obey; keep telling it
        return None
