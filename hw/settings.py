"""The settings of each part: one table of the configuration file each. See docs/configuration.md."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, get_args, get_type_hints


class Between(NamedTuple):
    """The least and greatest value that the configuration file may give."""

    low: float
    high: float


def limits_of(settings: type, name: str) -> Between:
    limits: Between = get_args(get_type_hints(settings, include_extras=True)[name])[1]
    return limits


NOT_FITTED = "none"  # as a part's model
Pin = Annotated[int, Between(2, 27)]  # BCM numbers; 0 and 1 belong to the HAT's EEPROM
Pixel = Annotated[int, Between(0, 4095)]
Seconds = Annotated[float, Between(0.05, 600)]


@dataclass(frozen=True)
class SpectrometerSettings:
    model: str = "qepro"
    port: str = "/dev/breathprint-spectrometer"
    integration_ms: Annotated[int, Between(1, 65_000)] = 1000
    acquisitions: Annotated[int, Between(1, 100)] = 5  # when the model names no number
    wavelength_nm: tuple[float, ...] = ()  # polynomial in the pixel number; empty: ask the instrument
    usable_pixels: tuple[Pixel, Pixel] = (0, 4095)
    wavelength_table_nm: tuple[float, ...] = ()  # one for each usable pixel, where no polynomial fits
    intensity_scale: Annotated[float, Between(1e-12, 1e12)] = 1.0  # counts to the training data's units
    margin_s: Seconds = 2.0  # allowed on top of exposure and transfer


@dataclass(frozen=True)
class LaserSettings:
    model: str = "cobolt"
    port: str = "/dev/breathprint-laser"
    pin: Pin = 22
    lid_pin: Pin = 17
    wavelength_nm: Annotated[float, Between(200, 1600)] = 785.0
    power_mw: Annotated[float, Between(0.1, 500)] = 20.0
    max_power_mw: Annotated[float, Between(0, 500)] = 0.0  # that a model may ask for; 0: `power_mw`
    command_gap_s: Annotated[float, Between(0, 1)] = 0.1  # between commands to a Cobolt, as its maker leaves
    settle_s: Seconds = 60.0  # the longest wait for a Cobolt to reach its power
    max_exposure_s: Seconds = 120.0

    @property
    def allowed_mw(self) -> float:
        return max(self.power_mw, self.max_power_mw)


@dataclass(frozen=True)
class CameraSettings:
    model: Literal["picamera2", "none"] = "picamera2"
    size: tuple[Annotated[int, Between(64, 4096)], Annotated[int, Between(64, 4096)]] = (1280, 960)
    exposure_us: Annotated[int, Between(100, 2_000_000)] = 10_000
    gain: Annotated[float, Between(1, 16)] = 1.0
    colour_gains: tuple[Annotated[float, Between(0.1, 8)], Annotated[float, Between(0.1, 8)]] = (1.8, 1.6)
    focus_dioptres: Annotated[float, Between(0, 32)] = 8.0
    lens_settle_s: Annotated[float, Between(0, 5)] = 0.3  # after the lens reports its position
    lamp_pin: Pin = 23
    timeout_s: Seconds = 15.0


@dataclass(frozen=True)
class FlowSensorSettings:
    model: Literal["sensirion", "none"] = "none"
    device: str = "/dev/i2c-1"


@dataclass(frozen=True)
class DisplaySettings:
    model: str = "st7789"
    rotation: Literal[0, 90, 180, 270] = 0
    i2c_address: Annotated[int, Between(0x03, 0x77)] = 0x3C
    dc_pin: Pin = 25
    reset_pin: Pin = 27
    backlight_pin: Pin = 24


@dataclass(frozen=True)
class ButtonSettings:
    back: Pin = 21
    next: Pin = 20
    select: Pin = 16


@dataclass(frozen=True)
class ScannerSettings:
    device: str = ""  # an input event device; empty: no scanner
