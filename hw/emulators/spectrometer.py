"""What the emulated spectrometers share: a sample in the beam, and a fault to inject."""

from typing import ClassVar

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.optics import Floats, Scene, project
from hw.emulators.terminal import Terminal


class SpectrometerEmulator(Terminal):
    pixels: ClassVar[range]
    saturation: ClassVar[int]
    scene: Scene

    def __init__(self, beam: Beam, laser_nm: float, baud: int) -> None:
        self._beam, self._laser_nm = beam, laser_nm
        self._noise = np.random.default_rng(0)
        self._lit_scans = 0
        self.fault: str | None = None
        super().__init__(baud)
        self.load(np.array([200.0, 2000.0]), np.zeros((1, 2)))

    def load(self, shift_cm1: Floats, values: Floats, saturate: bool = False) -> None:
        """Puts a sample in the beam. Each scan in laser light sees the next row of `values`."""
        with self.lock:
            self._lit_scans = 0
            self.scene = project(
                shift_cm1,
                values,
                laser_nm=self._laser_nm,
                pixels=self.pixels,
                full_scale=self.saturation,
                saturate=saturate,
            )

    def set_fault(self, fault: str | None) -> None:
        with self.lock:
            if self.fault == "drip":
                self.drop_unsent()
            if "port_busy" in (fault, self.fault):
                self.occupy(fault == "port_busy")
            self.fault = fault

    def expose(self, began: float) -> tuple[int, float]:
        """The row and the light level of a scan that began at this monotonic time."""
        level = self._beam.level_at(began) * (0.01 if self.fault == "dim" else 1.0)
        self._lit_scans += bool(level)
        return self._lit_scans - 1, level

    def detect(self, row: int, level: float) -> Floats:
        return self.scene.counts(row, level, self._noise if self.fault == "noise" else None)

    def line_fault(self) -> str | None:
        """The line fails while the laser is on, which is the harder case."""
        return self.fault if self._beam.level else None
