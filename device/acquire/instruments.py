"""Every part of one analyzer, opened from its configuration."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from device.acquire.breath import Band, Breath
from device.acquire.capture import Capture, NextSpot, Progress, Request, Tracker
from device.acquire.flow import FlowMeter, OnFlow
from device.acquire.hardware import Hardware, RealHardware
from device.acquire.parts import Part, PartFault
from device.acquire.photo import PhotoSensor
from device.acquire.spectrum import SpectrumSensor
from device.acquire.trained import apply_trained
from device.config import Config
from hw.buttons import listen_to_buttons
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers.guard import Laser, open_head
from hw.trace import start_trace
from models.analysis.manifest import CaptureSettings
from models.records.quality import Calibration
from models.records.samples import Assay, Sample

if TYPE_CHECKING:
    from device.acquire.emulation import Emulation

log = logging.getLogger(__name__)


@contextmanager
def open_instruments(config: Config, folder: Path, trace: Path | None = None) -> Iterator["Instruments"]:
    """Turns the laser off before anything else. A missing part is a Fault when it is used, not here.

    Every exchange with an instrument is appended to `trace`, if it is given.
    """
    with ExitStack() as cleanup:
        emulation = None
        if config.emulate:
            from device.acquire.emulation import Emulation

            emulation = Emulation(config, folder, cleanup)
        hardware: Hardware = emulation or RealHardware(config, folder, cleanup)
        if trace:
            start_trace(trace)
            hardware.child_setup += (partial(start_trace, trace),)
        yield Instruments(config, hardware, emulation, cleanup)


class Instruments:
    """`make_safe` and `part_faults` are for any thread; the rest is for one thread at a time."""

    def __init__(
        self, config: Config, hardware: Hardware, emulation: "Emulation | None", cleanup: ExitStack
    ) -> None:
        self.config, self.simulated, self.emulation = config, config.emulate, emulation
        self._hardware = hardware
        self.pins = cleanup.enter_context(closing(hardware.pins))
        self.display = cleanup.enter_context(closing(hardware.display))
        self._process = cleanup.enter_context(closing(SensorProcess(hardware.child_setup)))
        self.laser = Laser(open_head(hardware.laser_settings, self.pins), self.pins, hardware.laser_settings)
        self.spectrometer = SpectrumSensor(hardware, self._process, self.laser)
        self.flow_meter = FlowMeter(hardware, self._process)
        self.has_flow_sensor = config.has_flow_sensor
        sensors: dict[Assay, SpectrumSensor | PhotoSensor] = {
            "spectrum": self.spectrometer,
            "filter": PhotoSensor(hardware, self._process, config.camera.lamp_pin),
        }
        self._fitted = {assay: sensor for assay, sensor in sensors.items() if assay in config.assays}
        self._parts = [part for sensor in self._fitted.values() for part in sensor.parts()]
        if self.has_flow_sensor:  # it is swapped between subjects, so it is asked every time
            self._parts.append(Part("flow sensor", "filter", self.flow_meter.probe))
        self.part_faults: tuple[PartFault, ...] = ()
        self.make_safe()
        cleanup.callback(self.make_safe)

    def make_safe(self) -> None:
        """Laser and lamp off. Safe to repeat and from any thread; one failure does not stop the rest."""
        for sensor in self._fitted.values():
            try:
                sensor.light_off()
            except Fault as fault:
                log.warning("%s", fault)

    def listen(self, on_button: Callable[[str], None], on_scan: Callable[[str], None]) -> None:
        """Calls back on other threads. The buttons work from the first `check_parts` that can claim their pins."""
        self._hardware.listen_to_scanner(on_scan)
        claim_buttons = partial(listen_to_buttons, self.pins, self.config.buttons, on_button)
        self._parts[:0] = [
            Part("buttons", None, probe=claim_buttons),
            Part("scanner", None, self._hardware.require_scanner),
        ]

    def check_parts(self) -> tuple[PartFault, ...]:
        """For between captures. It also turns off a laser that lit by itself, as a new Cobolt does at power-up."""
        self.part_faults = tuple(filter(None, map(Part.check, self._parts)))
        return self.part_faults

    def measure_breath(
        self, band: Band, seconds: float, on_flow: OnFlow, cancel: threading.Event | None = None
    ) -> Breath:
        """Blocks until the breath out has ended, or has failed to begin. Raises Fault."""
        if not self.has_flow_sensor:
            raise Fault("not_fitted", "this device has no flow sensor")
        with self._recovering("filter"):
            return self.flow_meter.measure(band, seconds, on_flow, Tracker(None, cancel))

    def capture(
        self,
        assay: Assay,
        *,
        trained: CaptureSettings | None = None,
        acquisitions: int | None = None,
        flow_l_min: float | None = None,
        calibration: Calibration | None = None,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        next_spot: NextSpot | None = None,
        emulated_sample: Sample | None = None,
    ) -> Capture:
        """Blocks. Raises Fault. Either way, laser and lamp end up off.

        `trained` is how the model's samples were captured. An emulator sees `emulated_sample`, if given, in place
        of the next one that it replays.
        """
        if assay not in self._fitted:
            raise Fault("not_fitted", f"this device has no sensor for the {assay} assay")
        trained = trained or CaptureSettings()
        config = apply_trained(self.config, assay, trained)
        if acquisitions:
            config = replace(config, spectrometer=replace(config.spectrometer, acquisitions=acquisitions))
        tracker = Tracker(progress, cancel)
        request = Request(config, trained, tracker, flow_l_min, calibration, next_spot, emulated_sample)
        with self._recovering(assay):
            capture = self._fitted[assay].capture(request)
            tracker.waiting()
        return Capture(replace(capture.sample, simulated=self.simulated), capture.details)

    @contextmanager
    def _recovering(self, assay: Assay) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._process.restart()
            if not (isinstance(error, Fault) and error.code in ("cancelled", "lid_open")):
                self.make_safe()  # again, since a laser that could not be reached may be back
                for part in self._parts:
                    if part.assay == assay:
                        part.doubt()
            raise
