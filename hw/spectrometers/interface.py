"""What every spectrometer driver offers, and the checks that they share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hw.faults import Fault
from hw.serial_line import Line

Floats = NDArray[np.float64]
BAUDS = (115_200, 9600)  # in the order tried
_CLOCK_TOLERANCE = 0.9


@dataclass(frozen=True, eq=False, kw_only=True)
class Description:
    """What was read back from the instrument as it was opened."""

    product: str = ""  # its own name for itself, where one driver serves several
    serial: str
    wavelength_coefficients: tuple[float, ...]
    nonlinearity_coefficients: tuple[float, ...]
    wavelength_nm: Floats  # of each light-sensitive pixel
    scan_s: float  # exposure and transfer of one acquisition
    lead_s: float = 0.0  # the longest time before the first acquisition of a `scan` begins
    wake_s: float = 0.0  # the further time that a sleeping detector may need, before a dark frame
    laser_nm: float | None = None  # of a built-in laser


@dataclass(frozen=True, eq=False)
class Scans:
    counts: Floats  # (acquisitions, pixels), linear in light
    saturated: NDArray[np.bool_]  # (pixels,): clipped in any acquisition


class Spectrometer(ABC):
    """An open instrument. Each method raises Fault."""

    description: Description

    def arm_laser(self, power_mw: float, limit_s: float) -> float | None:
        """Prepares a built-in laser, without lighting it. Returns the power that it will give, if that is known."""
        return None

    @abstractmethod
    def scan(self, acquisitions: int, is_lit: bool) -> Scans:
        """Exposures that all begin after this call. `is_lit` says whether the laser has been switched on."""

    @abstractmethod
    def close(self) -> None: ...


def open_line(port: str) -> Line:
    return Line(port, BAUDS[0], missing="spectrometer_missing", silent="spectrometer_timeout")


def require_integration(integration_ms: int, low_ms: float, high_ms: float) -> None:
    if not low_ms <= integration_ms <= high_ms:
        limit = f"at least {low_ms:g}" if integration_ms < low_ms else f"at most {high_ms:g}"
        raise Fault("spectrometer_error", f"its exposure must be {limit} ms, not {integration_ms}")


def require_fresh(elapsed_s: float, exposure_s: float) -> None:
    """A spectrum that is ready before it could have been exposed belongs to an earlier sample."""
    if elapsed_s < _CLOCK_TOLERANCE * exposure_s:
        raise Fault("stale_frame", f"a {exposure_s:.3g} s exposure was ready in {elapsed_s:.3g} s")


def read_fresh(read: Callable[[], Floats], acquisitions: int, exposure_s: float, runs_freely: bool) -> Floats:
    """A detector that `runs_freely` first sends a frame that began before we asked, so that one is dropped."""
    started = time.monotonic()
    frames = [read()] if runs_freely else []
    for number in range(1, acquisitions + 1):
        frames.append(read())
        require_fresh(time.monotonic() - started, number * exposure_s)
        if len(frames) > 1 and np.array_equal(frames[-2], frames[-1]) and np.ptp(frames[-1]):
            raise Fault("stale_frame", "the same scan came twice")  # read noise makes every real scan differ
    return np.array(frames[-acquisitions:])


def linearise(signal: Floats, saturated: NDArray[np.bool_], coefficients: tuple[float, ...]) -> Scans:
    """Ocean's correction: the signal, divided by a polynomial in itself."""
    response = np.polyval(coefficients[::-1] or (1.0,), signal)
    if not (response[:, ~saturated] > 0).all():
        raise Fault("spectrometer_error", "its stored non-linearity correction is unusable")
    return Scans(signal / np.where(response > 0, response, 1.0), saturated)
