"""The equation of motion against closed forms."""

import numpy as np
import pytest

from training.simulate.particles import Aerosol

VISCOSITY, KT = 1.89e-5, 1.380649e-23 * 310
# Davies's slip correction at a mean free path of 70 nm.
SLIP = {0.2: 1.938, 1: 1.176, 5: 1.0352}


def drift(
    diameter_um, seconds, steps, *, gravity=(0, 0, 0), air=(0, 0, 0), shear=(0, 0), start=(0, 0, 0), n=20_000
):
    def column(values):
        return np.tile(np.array(values, float)[:, None], n)

    aerosol, rng = Aerosol(diameter_um * 1e-6), np.random.default_rng(0)
    position, velocity, duration = 0, column(start), np.full(n, seconds / steps)
    for _ in range(steps):
        moved, velocity = aerosol.advance(
            velocity, column(air), column(gravity), column(shear), duration, rng
        )
        position = position + moved
    return position


@pytest.mark.parametrize("diameter_um", SLIP)
def test_settling_speed_is_stokes_with_slip(diameter_um):
    expected = (1000 - 1.14) * 9.81 * (diameter_um * 1e-6) ** 2 * SLIP[diameter_um] / (18 * VISCOSITY)
    assert drift(diameter_um, 1, 10, gravity=(0, 0, 9.81), n=200)[2].mean() == pytest.approx(
        expected, rel=0.005
    )


@pytest.mark.parametrize("steps", [2, 40])
@pytest.mark.parametrize("diameter_um", SLIP)
def test_diffusion_is_stokes_einstein_at_any_step(diameter_um, steps):
    diffusivity = KT * SLIP[diameter_um] / (3 * np.pi * VISCOSITY * diameter_um * 1e-6)
    assert drift(diameter_um, 0.5, steps)[:2].var() == pytest.approx(2 * diffusivity * 0.5, rel=0.03)


def test_a_slow_particle_stops_in_its_stopping_distance():
    relaxation = 1000 * 5e-6**2 * SLIP[5] / (18 * VISCOSITY)
    assert drift(5, 0.01, 5, start=(0, 0, 0.01), n=10)[2].mean() == pytest.approx(0.01 * relaxation, rel=0.01)


def test_a_lagging_particle_is_lifted_towards_faster_air_as_saffman_gives():
    diameter, shear = 5e-6, 2000
    mobility = SLIP[5] / (3 * np.pi * VISCOSITY * diameter)
    lag = 1000 * np.pi / 6 * diameter**3 * 9.81 * mobility
    force = 1.615 * diameter**2 * np.sqrt(1.14 * VISCOSITY * shear) * lag
    moved = drift(5, 10, 20, gravity=(0, 0, -9.81), shear=(shear, 0))
    assert moved[0].mean() == pytest.approx(force * mobility * 10, rel=0.02)
