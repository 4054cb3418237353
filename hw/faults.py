"""What can go wrong with the instrument. Codes are stable; titles and next steps fit the display."""

from collections.abc import Iterator
from contextlib import contextmanager

# code: (title, next step)
FAULTS = {
    "cancelled": ("Test cancelled", "Start again when ready."),
    "not_fitted": ("Sensor not fitted", "Choose the other test."),
    "spectrometer_missing": ("No spectrometer", "Check its cable and power, then repeat."),
    "port_busy": ("Port in use", "Close the other program and repeat."),
    "spectrometer_timeout": ("Spectrometer silent", "Replug it, wait 10 s and repeat."),
    "spectrometer_garbled": ("Data garbled", "Check the spectrometer cable and repeat."),
    "spectrometer_error": ("Spectrometer error", "Replug it, wait 10 s and repeat."),
    "spectrometer_warm": ("Detector not cold", "Wait two minutes and repeat."),
    "stale_frame": ("Old spectrum sent", "Replug the spectrometer and repeat."),
    "laser_missing": ("Laser not answering", "Keep the lid shut. Check its cable."),
    "laser_error": ("Laser error", "Keep the lid shut. Restart the laser."),
    "laser_power": ("Wrong laser power", "Check the laser's key, then repeat."),
    "lid_open": ("Lid is open", "Close the lid and repeat."),
    "camera_missing": ("No camera", "Shut down and check its ribbon cable."),
    "camera_timeout": ("Camera stalled", "Repeat; if it recurs, check its cable."),
    "camera_error": ("Camera error", "Repeat; if it recurs, restart the device."),
    "camera_exposure": ("Exposure not set", "Repeat; if it recurs, call support."),
    "sensor_crashed": ("Sensor stopped", "Repeat the test."),
    "calibration_mismatch": ("Calibration is void", "Calibrate, then repeat."),
    "model_settings": ("Model does not fit", "Install a model made for this device."),
    "flow_sensor": ("No flow sensor", "Seat it and check its cable, then repeat."),
    "driver_missing": ("Driver not installed", "Ask support to install it."),
    "gpio": ("Pins unavailable", "Restart the device."),
    "display": ("Display failed", "Check its connector. Results are in History."),
    "scanner": ("No scanner", "Plug it in, or use the buttons."),
    "bad_replay": ("Cannot replay", "Choose another emulated sample."),
}


class Fault(Exception):
    """The instrument could not do what was asked. Nothing is wrong with the sample."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail  # what was seen, without a full stop
        self.title, self.next_step = FAULTS[code]

    def __str__(self) -> str:
        return f"{self.title}{': ' if self.detail else ''}{self.detail}. {self.next_step}"


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """For a maker's package, which comes with the optional extra of this name."""
    try:
        yield
    except ImportError as error:
        raise Fault("driver_missing", f"{error.name} is missing; install breathprint[{extra}]") from error
