"""Taking a spectrum: a dark frame, then acquisitions in laser light, on a Raman-shift axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from device.acquire.capture import Capture, Details, Request, Tracker
from device.acquire.hardware import Hardware
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers.guard import Laser
from hw.sensors import Sensors
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import Description
from models.records.quality import Instrument
from models.records.samples import Floats, Spectrum

T = TypeVar("T")
_SET_UP_S = 10.0  # some thirty exchanges at 9600 baud


@dataclass(frozen=True)
class SpectrumSensor:
    hardware: Hardware
    process: SensorProcess
    laser: Laser

    def light_off(self) -> None:
        self.laser.off()

    def capture(self, request: Request) -> Capture:
        return self.hardware.spectrum(request, partial(self._take, request))

    def probe(self) -> Description:
        """Reads the instrument's settings back, without any light. Raises Fault."""
        try:
            return self._open(self.hardware.spectrometer_settings(), Tracker(None, None))
        finally:
            self.process.restart()

    def _open(self, settings: SpectrometerSettings, tracker: Tracker) -> Description:
        timeout_s = _SET_UP_S + settings.integration_ms / 1000 + 2 * settings.margin_s
        return self._call(partial(Sensors.open_spectrometer, settings=settings), timeout_s, tracker.waiting)

    def _call(self, method: Callable[[Sensors], T], timeout_s: float, waiting: Callable[[], None]) -> T:
        return self.process.call(method, timeout_s, "spectrometer_timeout", waiting)

    def _take(self, request: Request, settings: SpectrometerSettings) -> Capture:
        count, tracker, calibration = settings.acquisitions, request.tracker, request.calibration
        laser_nm = self.hardware.laser_settings.wavelength_nm
        self.laser.prepare(count * settings.integration_ms / 1000)
        found = self._open(settings, tracker)
        instrument = Instrument(model=settings.model, serial=found.serial, laser_nm=laser_nm)
        usable = slice(settings.usable_pixels[0], settings.usable_pixels[1] + 1)
        shift_cm1 = _raman_shift(found.wavelength_nm[usable], settings, laser_nm)
        if calibration and calibration.instrument != instrument:
            raise Fault("calibration_mismatch", "it was made with another spectrometer or laser")
        if correction := (calibration and calibration.shift_correction) or None:
            shift_cm1 = shift_cm1 + correction[0] + correction[1] * shift_cm1

        def lit_waiting() -> None:
            self.laser.check()
            tracker.waiting()

        # Each exchange has its own deadline in the child; these catch a child that has hung.
        margin_s = settings.margin_s + 1
        limit_s = count * found.scan_s + margin_s
        tracker.stage(0.0, 1 / (count + 1), found.scan_s)
        dark = self._call(partial(Sensors.scan, acquisitions=1), found.scan_s + margin_s, tracker.waiting)
        with self.laser.expose(limit_s, tracker.waiting) as power_mw:
            tracker.stage(1 / (count + 1), 1.0, count * found.scan_s)
            lit = self._call(partial(Sensors.scan, acquisitions=count), limit_s, lit_waiting)
        self._call(Sensors.close_spectrometer, margin_s, tracker.waiting)

        counts = (lit.counts - dark.counts)[:, usable] * settings.intensity_scale
        saturated = bool((lit.saturated | dark.saturated)[usable].any())
        details = Details(
            instrument=instrument,
            integration_ms=settings.integration_ms,
            acquisitions=count,
            laser_mw=power_mw,
            wavelength_coefficients=None if settings.wavelength_table_nm else found.wavelength_coefficients,
            nonlinearity_coefficients=found.nonlinearity_coefficients,
            usable_pixels=settings.usable_pixels,
            intensity_scale=settings.intensity_scale,
            dark_counts=round(float(dark.counts.mean()), 1),
            shift_correction=correction,
        )
        order = slice(None, None, 1 if shift_cm1[0] < shift_cm1[-1] else -1)
        return Capture(Spectrum(shift_cm1[order], counts[:, order], saturated), details)


def _raman_shift(wavelength_nm: Floats, settings: SpectrometerSettings, laser_nm: float) -> Floats:
    if table := settings.wavelength_table_nm:
        if len(table) != len(wavelength_nm):
            raise Fault("spectrometer_error", f"the wavelength table needs {len(wavelength_nm)} values")
        wavelength_nm = np.array(table)
    steps = np.diff(wavelength_nm)
    if not (len(steps) and (wavelength_nm > 0).all() and ((steps > 0).all() or (steps < 0).all())):
        raise Fault("spectrometer_error", "its wavelength calibration is unusable")
    return 1e7 / laser_nm - 1e7 / wavelength_nm
