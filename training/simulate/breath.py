"""Tracking particles through one breath, from the mouthpiece to the segmental bronchi and back to the filter.

Positions across a tube are in units of its radius.
"""

from dataclasses import dataclass

import numpy as np

from models.records.samples import Floats, Ints
from training.simulate.airway import SEGMENTS, Tubes, build_airway, divide_flow, mean_speed
from training.simulate.designs import Breath
from training.simulate.particles import GRAVITY, KINEMATIC_VISCOSITY, Aerosol

_NOZZLE_RADIUS = 0.75  # the aerosol enters inside a sheath of clean air
_BREATH_M3 = 1e-3
_MIXING_M3 = 0.5e-3  # of the air left in the lung, the part that a breath mixes with
_AIRSPACE_M = 1e-3  # how far a particle beyond the segments can fall

# The share of a circle's area to the left of x. A fork cuts the stream along such a chord.
_CHORD = -np.cos(np.linspace(0, np.pi, 257))
_AREA_LEFT = 0.5 + (np.arcsin(_CHORD) + _CHORD * np.sqrt(1 - _CHORD**2)) / np.pi


@dataclass
class _Cloud:
    position: Floats  # (2, particles)
    velocity: Floats  # (3, particles), m/s
    tube: Ints

    def keep(self, kept: Ints) -> None:
        self.position, self.velocity = self.position.take(kept, axis=1), self.velocity.take(kept, axis=1)
        self.tube = self.tube[kept]

    def twist(self, angle: float) -> None:
        turn = _rotation(angle, 0, 1)[:2, :2].astype(np.float32)
        self.position, self.velocity[:2] = turn @ self.position, turn @ self.velocity[:2]


def exhale(breath: Breath, particles: int, rng: np.random.Generator) -> Floats:
    """(2, survivors): where the inhaled particles land on the filter, in its radii, with y up."""
    aerosol, levels = Aerosol(breath.diameter_um * 1e-6), build_airway(breath.anatomy)
    flows = divide_flow(levels, breath.flow_l_min / 60_000)
    route = list(zip(levels, flows, _gravity(levels), strict=True))
    start = _NOZZLE_RADIUS * _scatter(particles, rng)
    cloud = _Cloud(start, np.zeros((3, particles), np.float32), np.zeros(particles, np.intp))
    for level, flow, gravity in route:
        cloud.twist(level.twist)
        if len(flow) > 1:
            _fork(cloud, flow)
        _track(cloud, aerosol, level, flow, gravity, 1, rng)
    _dwell(cloud, aerosol, flows[-1], rng)
    for level, flow, gravity in reversed(route):
        _track(cloud, aerosol, level, flow, gravity, -1, rng)
        if len(flow) > 1:
            _merge(cloud, flow)
        cloud.twist(-level.twist)
    return cloud.position


def _track(
    cloud: _Cloud,
    aerosol: Aerosol,
    level: Tubes,
    flow: Floats,
    gravity: Floats,
    direction: int,
    rng: np.random.Generator,
) -> None:
    """Carries the cloud along one level's tubes. A particle that touches the wall stays there."""
    speeds, curvatures = mean_speed(level, flow), level.bend / level.length
    # Dean's vortices grow with the Dean number, and level off at the speed √(radius × curvature).
    slenderness = np.sqrt(np.abs(curvatures) * level.diameter / 2)
    dean = speeds * level.diameter / KINEMATIC_VISCOSITY * slenderness
    swirls = -np.sign(curvatures) * 0.5 * slenderness * dean / (dean + 100)
    by_tube = np.stack([level.diameter / 2, speeds, curvatures, swirls, *gravity]).astype(np.float32)
    radius, speed, curvature, swirl, *pull = by_tube.take(cloud.tube, axis=1)
    step = level.length / level.steps
    position, velocity = cloud.position, cloud.velocity
    airborne = np.ones(len(radius), bool)
    for _ in range(level.steps):
        squared = np.minimum((position * position).sum(axis=0), 1)
        sixth = squared * squared * squared
        axial = speed * np.maximum(1.25 * (1 - sixth * squared), 0.2)  # a blunt profile, 1 - r⁸
        duration = step / axial
        drift = _vortex_drift(position, swirl * step / radius)
        air = np.vstack([drift * (radius / duration), direction * axial])
        force = np.stack(
            [pull[0] - curvature * axial * axial, pull[1], pull[2]]
        )  # the axes turn with the bend
        shear = position * (-10 * direction * speed / radius * sixth)
        moved, velocity = aerosol.advance(velocity, air, force, shear, duration, rng)
        position = position + moved[:2] / radius
        airborne &= (position * position).sum(axis=0) < 1
        position *= airborne
        if level.eddies:  # they die away at the wall, so they turn a particle back rather than deposit it
            spread = np.sqrt(4 * level.eddies * step / radius)
            stirred = position + spread * rng.standard_normal(position.shape, np.float32)
            position = np.where((stirred * stirred).sum(axis=0) < 1, stirred, position)
    cloud.position, cloud.velocity = position, velocity
    cloud.keep(np.flatnonzero(airborne))


def _vortex_drift(position: Floats, reach: Floats) -> Floats:
    """One midpoint step in the vortex pair whose stream function is y (1 - r²)², as in Dean's solution."""

    def velocity(at: Floats) -> Floats:
        x, y = at
        gap = 1 - x * x - y * y
        return np.asarray(np.stack([gap - 4 * y * y, 4 * x * y]) * (gap * reach))

    return velocity(position + velocity(position) / 2)


def _dwell(cloud: _Cloud, aerosol: Aerosol, flow: Floats, rng: np.random.Generator) -> None:
    """Beyond each segment the breath mixes with resident air, so a poorly ventilated one returns less."""
    inhaled = _BREATH_M3 * flow / flow.sum()
    fallen = aerosol.relaxation_time * GRAVITY * _BREATH_M3 / flow.sum()
    returned = inhaled / (inhaled + _MIXING_M3 / SEGMENTS) * np.exp(-fallen / _AIRSPACE_M)
    cloud.keep(np.flatnonzero(rng.random(len(cloud.tube)) < returned[cloud.tube]))
    cloud.position, cloud.velocity = _scatter(len(cloud.tube), rng), np.zeros_like(cloud.velocity)


def _fork(cloud: _Cloud, flow: Floats) -> None:
    """Cuts each stream in proportion to its daughters' flows, and spreads each part over its daughter."""
    share = _first_share(flow)[cloud.tube]
    area = np.interp(cloud.position[0], _CHORD, _AREA_LEFT)
    second = area >= share
    _move_to_chord(cloud, np.where(second, (area - share) / (1 - share), area / share))
    cloud.tube = 2 * cloud.tube + second


def _merge(cloud: _Cloud, flow: Floats) -> None:
    cloud.tube, second = np.divmod(cloud.tube, 2)
    share = _first_share(flow)[cloud.tube]
    area = np.interp(cloud.position[0], _CHORD, _AREA_LEFT)
    _move_to_chord(cloud, np.where(second, share + area * (1 - share), area * share))


def _first_share(flow: Floats) -> Floats:
    return flow[::2] / (flow[::2] + flow[1::2])


def _move_to_chord(cloud: _Cloud, area_left: Floats) -> None:
    """Each particle keeps its relative height on its chord, so an even cloud stays even."""
    x, y = cloud.position
    new_x = np.interp(area_left, _AREA_LEFT, _CHORD)
    cloud.position = np.array([new_x, y * np.sqrt((1 - new_x**2) / np.maximum(1 - x * x, 1e-9))], np.float32)


def _gravity(levels: list[Tubes]) -> list[Floats]:
    """(3, tubes) for each level, half way along it, for someone sitting upright."""
    ends = np.array([[0.0, -GRAVITY, 0.0]])
    middles = []
    for level in levels:
        starts = np.repeat(ends, len(level.bend) // len(ends), axis=0) @ _rotation(level.twist, 0, 1).T
        half_turns = np.stack([_rotation(bend / 2, 2, 0) for bend in level.bend])
        middle = np.einsum("tij,tj->ti", half_turns, starts)
        ends = np.einsum("tij,tj->ti", half_turns, middle)
        middles.append(middle.T)
    return middles


def _rotation(angle: float, first: int, second: int) -> Floats:
    """Gives a vector's components in axes that have turned from `first` towards `second`."""
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[first, second], matrix[second, first] = np.sin(angle), -np.sin(angle)
    return matrix


def _scatter(count: int, rng: np.random.Generator) -> Floats:
    """Evenly over the unit disc."""
    radius, turns = rng.random((2, count), np.float32)
    return np.asarray(np.sqrt(radius) * np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]))
