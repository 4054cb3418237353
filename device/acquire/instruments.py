"""Every part of one analyzer, opened from its configuration."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from device.acquire.capture import Capture, Job, Progress
from device.acquire.photo import capture_photo
from device.acquire.spectrum import capture_spectrum, describe_spectrometer
from device.config import Config
from hw.buttons import listen_to_buttons
from hw.camera import open_picamera2
from hw.display import Display
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers import open_head
from hw.lasers.guard import Laser
from hw.pins import Pins, open_lgpio
from hw.scanner import Scanner
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import Description
from models.records.samples import Assay, Photo, Sample

if TYPE_CHECKING:
    from device.acquire.emulation import Emulation

log = logging.getLogger(__name__)


@contextmanager
def open_instruments(config: Config, folder: Path) -> Iterator["Instruments"]:
    """Turns the laser off before anything else. A missing part is a Fault when it is used, not here."""
    with ExitStack() as cleanup:
        yield Instruments(config, folder, cleanup)


class Instruments:
    def __init__(self, config: Config, folder: Path, cleanup: ExitStack) -> None:
        self.config = config
        self.simulated = config.emulate
        self.emulation: Emulation | None = None
        laser = config.laser
        if config.emulate:
            from device.acquire import emulation

            self.emulation = emulation.Emulation(config, folder, cleanup)
            laser = replace(laser, port=self.emulation.laser_port)
        self._cleanup = cleanup
        self.pins = self.emulation.pins if self.emulation else Pins(partial(open_lgpio, folder))
        cleanup.callback(self.pins.close)
        self.laser = Laser(open_head(laser, self.pins), self.pins, laser)
        self.make_safe()
        self._sensors = cleanup.enter_context(closing(SensorProcess()))
        self.display = cleanup.enter_context(
            closing(self.emulation.display if self.emulation else Display(config.display))
        )
        cleanup.callback(self.make_safe)

    def make_safe(self) -> None:
        """Laser and lamp off. Safe to repeat and from any thread; one failure does not stop the rest."""
        for assay, switch_off in (("spectrum", self.laser.off), ("filter", lambda: self._lamp().off())):
            if assay in self.config.assays:
                try:
                    switch_off()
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
        if self.emulation:
            self.emulation.on_scan = on_scan
        elif device := self.config.scanner.device:
            self._cleanup.enter_context(closing(Scanner(device, on_scan)))
            if not os.access(device, os.R_OK):
                faults.append(Fault("scanner", f"{device} cannot be read"))
        return faults

    def capture(
        self,
        assay: Assay,
        *,
        acquisitions: int | None = None,
        flow_l_min: float | None = None,
        calibration: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        emulated_sample: Sample | None = None,
    ) -> Capture:
        """Blocks; for one thread at a time. Raises Fault. Either way, laser and lamp end up off.

        An emulator sees `emulated_sample`, if given, in place of the next one that it replays.
        """
        if assay not in self.config.assays:
            raise Fault("not_fitted", f"this device has no sensor for the {assay} assay")
        job = Job(progress, cancel)
        held = emulated_sample or (self.emulation.next_sample(assay) if self.emulation else None)
        try:
            if assay == "spectrum":
                capture = self._capture_spectrum(held, acquisitions, calibration, job)
            else:
                capture = self._capture_photo(held, calibration, job)
            job.waiting()
        except BaseException:
            self._sensors.restart()
            raise
        sample = replace(capture.sample, simulated=self.simulated)
        if isinstance(sample, Photo):
            replayed_flow = held.flow_l_min if self.emulation and isinstance(held, Photo) else None
            sample = replace(sample, flow_l_min=replayed_flow if flow_l_min is None else flow_l_min)
        return Capture(sample, capture.details | {"calibration": calibration["id"] if calibration else None})

    def probe_spectrometer(self) -> Description:
        """Reads the instrument's settings back, without any light. Raises Fault."""
        settings = self.emulation.spectrometer_settings() if self.emulation else self.config.spectrometer
        try:
            return describe_spectrometer(self._sensors, settings, Job(None, None))
        finally:
            self._sensors.restart()

    def _capture_spectrum(
        self, held: Sample | None, acquisitions: int | None, calibration: Mapping[str, Any] | None, job: Job
    ) -> Capture:
        def capture(settings: SpectrometerSettings) -> Capture:
            laser_nm = self.config.laser.wavelength_nm
            return capture_spectrum(self._sensors, self.laser, settings, laser_nm, calibration, job)

        if self.emulation and held:
            return self.emulation.replay_spectrum(held, capture)
        fitted = self.config.spectrometer
        return capture(replace(fitted, acquisitions=acquisitions or fitted.acquisitions))

    def _capture_photo(self, held: Sample | None, calibration: Mapping[str, Any] | None, job: Job) -> Capture:
        lamp = self._lamp()
        lamp.on()
        try:
            real = (self.config.camera, open_picamera2)
            settings, open_camera = self.emulation.holding_photo(held) if self.emulation and held else real
            return capture_photo(self._sensors, settings, open_camera, calibration, job)
        finally:
            lamp.off()

    def _lamp(self) -> Any:
        return self.pins.output(self.config.camera.lamp_pin)
