"""The motion of a small sphere in air: Eq. 1 of the fractal-SVM paper. SI units throughout.

dv/dt = f (u - v) / (τ C) + g (1 - α) + Brownian force + lift
"""

import math
from dataclasses import dataclass

import numpy as np

from models.records.samples import Floats

# Air at body temperature.
TEMPERATURE = 310.0
VISCOSITY = 1.89e-5
AIR_DENSITY = 1.14
MEAN_FREE_PATH = 7.0e-8
KINEMATIC_VISCOSITY = VISCOSITY / AIR_DENSITY
BOLTZMANN = 1.380649e-23
GRAVITY = 9.81


@dataclass(frozen=True)
class Aerosol:
    diameter: float
    density: float = 1000.0

    @property
    def cunningham(self) -> float:
        knudsen = 2 * MEAN_FREE_PATH / self.diameter
        return 1 + knudsen * (1.257 + 0.4 * math.exp(-1.1 / knudsen))

    @property
    def relaxation_time(self) -> float:
        return self.density * self.diameter**2 * self.cunningham / (18 * VISCOSITY)

    def advance(
        self,
        velocity: Floats,
        air: Floats,
        gravity: Floats,
        shear: Floats,
        duration: Floats,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        """The displacement and new velocity after one step, which may be far longer than τ.

        Vectors are (3, particles), with the last axis along the tube. `shear` is the (2, particles)
        gradient of the axial air speed. The forces are held over the step, which then has an exact solution.
        """
        ratio = AIR_DENSITY / self.density  # α
        slip = air - velocity
        reynolds = np.sqrt((slip * slip).sum(axis=0)) * (self.diameter / KINEMATIC_VISCOSITY)
        response = self.relaxation_time / (1 + 0.15 * reynolds**0.687)  # Schiller and Naumann's drag factor

        # Li and Ahmadi's white noise; along the tube it is nothing beside the flow.
        intensity = 216 * KINEMATIC_VISCOSITY * BOLTZMANN * TEMPERATURE * ratio**2
        intensity /= math.pi**2 * AIR_DENSITY * self.diameter**5 * self.cunningham
        across = rng.standard_normal(shear.shape, np.float32) * np.sqrt(math.pi * intensity / duration)

        # Saffman's lift, on the slip averaged over the step.
        forgotten = -np.expm1(-duration / response)
        mean_slip = (slip[2] + response * gravity[2]) * forgotten * response / duration - response * gravity[
            2
        ]
        lift = 1.615 * 6 / math.pi * ratio * math.sqrt(KINEMATIC_VISCOSITY) / self.diameter
        across += shear * (lift * mean_slip / np.sqrt(np.sqrt((shear * shear).sum(axis=0)) + 1e-9))

        terminal = air + response * (1 - ratio) * gravity
        terminal[:2] += response * across
        settled = (terminal - velocity) * forgotten
        return terminal * duration - settled * response, velocity + settled
