"""Following one breath out on the flow sensor."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from device.acquire.breath import BREATHING_L_MIN, Band, Breath, judge_breath
from device.acquire.capture import Tracker
from device.acquire.hardware import Hardware
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.sensors import Sensors

T = TypeVar("T")
OnFlow = Callable[[float, float], None]  # the flow in L/min, and the seconds since the breath began
WAIT_S = 10.0  # for the breath to begin
_OVERRUN_S = 10.0  # a flow that lasts this much longer than asked is no breath
_ENDED_S = 0.3
_READ_S, _SHOW_S = 0.025, 0.1
_CALL_S = 5.0


@dataclass(frozen=True)
class FlowMeter:
    hardware: Hardware
    process: SensorProcess

    def probe(self) -> float:
        """The flow at this moment. Raises Fault."""
        probe = partial(Sensors.probe_flow_l_min, open_bus=self.hardware.flow_bus(None))
        return self._call(probe, Tracker(None, None))

    def measure(self, band: Band, wanted_s: float, on_flow: OnFlow, tracker: Tracker) -> Breath:
        open_bus = self.hardware.flow_bus((sum(band) / 2, wanted_s))
        self._call(partial(Sensors.open_flow_sensor, open_bus=open_bus), tracker)
        readings = []
        opened = last = shown = time.monotonic()
        began = flowed = None
        while True:
            time.sleep(_READ_S)
            tracker.waiting()
            # Only the breath out passes the sensor, so it may be fitted either way round.
            flow_l_min = abs(self._call(Sensors.read_flow_l_min, tracker))
            now = time.monotonic()
            readings.append((flow_l_min, now - last))
            last = now
            if flow_l_min >= BREATHING_L_MIN:
                began, flowed = began or now, now
            if now - shown >= _SHOW_S:
                shown = now
                on_flow(flow_l_min, now - (began or now))
            if began and flowed == now and now - began > wanted_s + _OVERRUN_S:
                raise Fault("flow_sensor", "the flow did not stop, so it may be wet or broken")
            if now > (flowed + _ENDED_S if flowed else opened + WAIT_S):
                self._call(Sensors.close_flow_sensor, tracker)
                return judge_breath(readings, band, wanted_s)

    def _call(self, method: Callable[[Sensors], T], tracker: Tracker) -> T:
        return self.process.call(method, _CALL_S, "flow_sensor", tracker.waiting)
