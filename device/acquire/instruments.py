"""Every part of one analyzer, opened from its configuration."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from device.acquire.capture import Capture, Progress, Request, Tracker
from device.acquire.hardware import Hardware, RealHardware
from device.acquire.photo import PhotoSensor
from device.acquire.spectrum import SpectrumSensor
from device.config import Config
from hw.buttons import listen_to_buttons
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers.guard import Laser, open_head
from models.records.message import Json
from models.records.quality import Calibration
from models.records.samples import Assay, Sample

if TYPE_CHECKING:
    from device.acquire.emulation import Emulation

log = logging.getLogger(__name__)


@contextmanager
def open_instruments(config: Config, folder: Path) -> Iterator["Instruments"]:
    """Turns the laser off before anything else. A missing part is a Fault when it is used, not here."""
    with ExitStack() as cleanup:
        emulation = None
        if config.emulate:
            from device.acquire.emulation import Emulation

            emulation = Emulation(config, folder, cleanup)
        yield Instruments(config, emulation or RealHardware(config, folder, cleanup), emulation, cleanup)


class Instruments:
    def __init__(
        self, config: Config, hardware: Hardware, emulation: "Emulation | None", cleanup: ExitStack
    ) -> None:
        self.config, self.simulated, self.emulation = config, config.emulate, emulation
        self._hardware = hardware
        self.pins = cleanup.enter_context(closing(hardware.pins))
        self.display = cleanup.enter_context(closing(hardware.display))
        self._process = cleanup.enter_context(closing(SensorProcess()))
        self.laser = Laser(open_head(hardware.laser_settings, self.pins), self.pins, hardware.laser_settings)
        self.spectrometer = SpectrumSensor(hardware, self._process, self.laser)
        sensors: dict[Assay, SpectrumSensor | PhotoSensor] = {
            "spectrum": self.spectrometer,
            "filter": PhotoSensor(hardware, self._process, config.camera.lamp_pin),
        }
        self._fitted = {assay: sensor for assay, sensor in sensors.items() if assay in config.assays}
        self.make_safe()
        cleanup.callback(self.make_safe)

    def make_safe(self) -> None:
        """Laser and lamp off. Safe to repeat and from any thread; one failure does not stop the rest."""
        for sensor in self._fitted.values():
            try:
                sensor.light_off()
            except Fault as fault:
                log.warning("%s", fault)

    def keep_dark(self) -> None:
        """For between captures. A Cobolt lights by itself when it gets power, as after a replug."""
        with suppress(Fault):  # a test or `doctor` reports a laser that is missing
            self.laser.off()

    def listen(self, on_button: Callable[[str], None], on_scan: Callable[[str], None]) -> list[Fault]:
        """Calls back on other threads. Returns the faults of inputs that do not work at present."""
        faults = []
        try:
            listen_to_buttons(self.pins, self.config.buttons, on_button)
        except Fault as fault:
            faults.append(fault)
        try:
            self._hardware.listen_to_scanner(on_scan)
        except Fault as fault:
            faults.append(fault)
        return faults

    def capture(
        self,
        assay: Assay,
        *,
        acquisitions: int | None = None,
        flow_l_min: float | None = None,
        calibration: Calibration | Json | None = None,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        emulated_sample: Sample | None = None,
    ) -> Capture:
        """Blocks; for one thread at a time. Raises Fault. Either way, laser and lamp end up off.

        An emulator sees `emulated_sample`, if given, in place of the next one that it replays.
        """
        if assay not in self._fitted:
            raise Fault("not_fitted", f"this device has no sensor for the {assay} assay")
        if isinstance(calibration, dict):
            calibration = Calibration.from_json(calibration)
        request = Request(Tracker(progress, cancel), acquisitions, flow_l_min, calibration, emulated_sample)
        try:
            capture = self._fitted[assay].capture(request)
            request.tracker.waiting()
        except BaseException:
            self._process.restart()
            raise
        return Capture(replace(capture.sample, simulated=self.simulated), capture.details)
