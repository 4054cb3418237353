"""Capturing as a model's training samples were captured, within this device's own limits."""

from dataclasses import replace

from device.config import Config
from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.settings import CameraSettings, limits_of
from hw.spectrometers.table import SPECTROMETERS
from models.analysis.manifest import CaptureSettings
from models.records.samples import Assay

_LASER_TOLERANCE_NM = 2.0  # units of one laser line differ by this much
_POWER_TOLERANCE = 0.1  # the cohort holds measured powers, and a test accepts this error


def apply_trained(config: Config, assay: Assay, trained: CaptureSettings) -> Config:
    """Raises Fault if this device cannot, or may not, capture that way."""
    return _APPLY[assay](config, trained)


def require_instrument(trained: CaptureSettings, found: str) -> None:
    if trained.instruments and found.casefold() not in map(str.casefold, trained.instruments):
        raise _refusal(f"was trained on {', '.join(trained.instruments)}, and this device has {found}")


def _for_spectrometer(config: Config, trained: CaptureSettings) -> Config:
    spectrometer, laser = config.spectrometer, config.fitted_laser
    if not (model := SPECTROMETERS.get(spectrometer.model)):
        return config
    # A USB instrument adds its own name to the driver's, and that is known only once it is open.
    if not any(name.casefold().startswith(f"{spectrometer.model} ") for name in trained.instruments):
        require_instrument(trained, spectrometer.model)
    if not model.built_in_laser:
        require_laser_line(trained, laser.wavelength_nm)

    power_mw = trained.laser_mw or laser.power_mw
    if abs(power_mw / laser.power_mw - 1) > _POWER_TOLERANCE and LASERS[laser.model].uses_pin:
        raise _refusal(f"needs {power_mw:g} mW, and this laser is fixed at {laser.power_mw:g}")
    if power_mw > (1 + _POWER_TOLERANCE) * laser.allowed_mw:
        raise _refusal(f"needs {power_mw:g} mW, and laser.max_power_mw allows {laser.allowed_mw:g}")

    integration_ms = round(trained.integration_ms or spectrometer.integration_ms)
    low_ms, high_ms = model.integration_ms
    if not low_ms <= integration_ms <= high_ms:
        raise _refusal(f"needs exposures of {integration_ms} ms, and this device gives {low_ms} to {high_ms}")
    acquisitions = trained.acquisitions or spectrometer.acquisitions
    light_s = (1 if trained.separate_spots else acquisitions) * integration_ms / 1000
    if (trained.acquisitions or trained.integration_ms) and light_s > laser.max_exposure_s:
        raise _refusal(
            f"needs {light_s:.0f} s of light, and laser.max_exposure_s is {laser.max_exposure_s:g}"
        )
    return replace(
        config,
        spectrometer=replace(spectrometer, integration_ms=integration_ms, acquisitions=acquisitions),
        laser=replace(config.laser, power_mw=min(power_mw, laser.allowed_mw)),
    )


def require_laser_line(trained: CaptureSettings, laser_nm: float) -> None:
    if trained.laser_nm and abs(trained.laser_nm - laser_nm) > _LASER_TOLERANCE_NM:
        raise _refusal(f"needs a {trained.laser_nm:.0f} nm laser, and this one is {laser_nm:.0f} nm")


def _for_camera(config: Config, trained: CaptureSettings) -> Config:
    camera = config.camera
    camera = replace(
        camera, exposure_us=trained.exposure_us or camera.exposure_us, gain=trained.gain or camera.gain
    )
    for name in ("exposure_us", "gain"):
        value, (low, high) = getattr(camera, name), limits_of(CameraSettings, name)
        if not low <= value <= high:
            raise _refusal(f"needs camera.{name} = {value:g}, and this device allows {low:g} to {high:g}")
    return replace(config, camera=camera)


def _refusal(reason: str) -> Fault:
    return Fault("model_settings", f"the model {reason}")


_APPLY = {"spectrum": _for_spectrometer, "filter": _for_camera}
