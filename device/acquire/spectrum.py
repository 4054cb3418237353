"""Taking a spectrum: a dark frame, then acquisitions in laser light, on a Raman-shift axis."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from device.acquire.capture import Capture, Job
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers.guard import Laser
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import Description, Scans
from models.records.samples import Floats, Spectrum

_SET_UP_S = 10.0  # some thirty exchanges at 9600 baud


def describe_spectrometer(sensors: SensorProcess, settings: SpectrometerSettings, job: Job) -> Description:
    """Opens the instrument, and leaves it open."""
    timeout_s = _SET_UP_S + settings.integration_ms / 1000 + 2 * settings.margin_s
    description: Description = sensors.call(
        "open_spectrometer", settings, timeout_s=timeout_s, late="spectrometer_timeout", waiting=job.waiting
    )
    return description


def capture_spectrum(
    sensors: SensorProcess,
    laser: Laser,
    settings: SpectrometerSettings,
    laser_nm: float,
    calibration: Mapping[str, Any] | None,
    job: Job,
) -> Capture:
    call = partial(sensors.call, late="spectrometer_timeout")
    count = settings.acquisitions
    laser.prepare(count * settings.integration_ms / 1000)
    description = describe_spectrometer(sensors, settings, job)
    instrument = {"model": description.model, "serial": description.serial, "laser_nm": laser_nm}
    usable = slice(settings.usable_pixels[0], settings.usable_pixels[1] + 1)
    shift_cm1 = _calibrated(
        _raman_shift(description.wavelength_nm[usable], settings, laser_nm), instrument, calibration
    )

    def lit_waiting() -> None:
        laser.check()
        job.waiting()

    # Each exchange has its own deadline in the child; these catch a child that has hung.
    margin_s = settings.margin_s + 1
    limit_s = count * description.scan_s + margin_s
    job.stage(0.0, 1 / (count + 1), description.scan_s)
    dark: Scans = call("scan", 1, timeout_s=description.scan_s + margin_s, waiting=job.waiting)
    with laser.expose(limit_s, job.waiting) as power_mw:
        job.stage(1 / (count + 1), 1.0, count * description.scan_s)
        lit: Scans = call("scan", count, timeout_s=limit_s, waiting=lit_waiting)
    call("close_spectrometer", timeout_s=margin_s, waiting=job.waiting)

    counts = (lit.counts - dark.counts)[:, usable] * settings.intensity_scale
    saturated = bool((lit.saturated | dark.saturated)[usable].any())
    details = {
        "instrument": instrument,
        "integration_ms": settings.integration_ms,
        "acquisitions": count,
        "laser_mw": power_mw,
        "wavelength_coefficients": None
        if settings.wavelength_table_nm
        else description.wavelength_coefficients,
        "nonlinearity_coefficients": description.nonlinearity_coefficients,
        "usable_pixels": settings.usable_pixels,
        "intensity_scale": settings.intensity_scale,
        "dark_counts": round(float(dark.counts.mean()), 1),
        "shift_correction": calibration["shift_correction"] if calibration else None,
    }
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


def _calibrated(
    shift_cm1: Floats, instrument: dict[str, Any], calibration: Mapping[str, Any] | None
) -> Floats:
    if not calibration:
        return shift_cm1
    if calibration["instrument"] != instrument:
        raise Fault("calibration_mismatch", "it was made with another spectrometer or laser")
    offset_cm1, slope = calibration["shift_correction"]
    return np.asarray(shift_cm1 + offset_cm1 + slope * shift_cm1)
