"""What every spectrometer driver offers."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hw.faults import Fault
from hw.serial_line import Line

BAUDS = (115_200, 9600)  # in the order tried
_CLOCK_TOLERANCE = 0.9


@dataclass(frozen=True, eq=False)
class Description:
    """What was read back from the instrument as it was opened."""

    serial: str
    wavelength_coefficients: tuple[float, ...]
    nonlinearity_coefficients: tuple[float, ...]
    wavelength_nm: NDArray[np.float64]  # of each light-sensitive pixel
    scan_s: float  # exposure and transfer of one acquisition


@dataclass(frozen=True, eq=False)
class Scans:
    counts: NDArray[np.float64]  # (acquisitions, pixels), linear in light
    saturated: NDArray[np.bool_]  # (pixels,): clipped in any acquisition


class Spectrometer(Protocol):
    """Made from a `SpectrometerSettings`, which opens the instrument."""

    description: Description

    def scan(self, acquisitions: int) -> Scans:
        """Exposures that all begin after this call. Raises Fault."""

    def close(self) -> None: ...


def open_line(port: str) -> Line:
    return Line(port, BAUDS[0], missing="spectrometer_missing", silent="spectrometer_timeout")


def require_fresh(elapsed_s: float, exposure_s: float) -> None:
    """A spectrum that is ready before it could have been exposed belongs to an earlier sample."""
    if elapsed_s < _CLOCK_TOLERANCE * exposure_s:
        raise Fault("stale_frame", f"a {exposure_s:.3g} s exposure was ready in {elapsed_s:.3g} s")
