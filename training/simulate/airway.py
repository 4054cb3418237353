"""A reduced-order airway: mouth, throat, trachea and four generations of bronchi, as curved tubes.

A constriction is only a smaller diameter. Everything else follows from the flow that then gets through.
"""

from dataclasses import dataclass

import numpy as np

from models.records.samples import Floats
from training.simulate.designs import SITES, Anatomy
from training.simulate.particles import AIR_DENSITY, KINEMATIC_VISCOSITY, VISCOSITY

GENERATIONS = 4
SEGMENTS = 2**GENERATIONS

# Diameter and length in mm of generations 1 to 4, after Weibel's model A.
_BRONCHI_MM = ((12.2, 47.6), (8.3, 19.0), (5.6, 7.6), (4.5, 12.7))
_DAUGHTER_WIDTHS = ((1.06, 0.94), (0.92, 1.08), (1.04, 0.96), (0.97, 1.03))  # right lung, lower lobes wider
_BRANCH_ANGLE = np.radians(35)
_PLANE_TURN = np.radians(75)  # between one fork's plane and the next


@dataclass(frozen=True, eq=False)
class Tubes:
    """The tubes at one depth. Each has its own axes: x and y across, z into the lung.

    Tube n's daughters are tubes 2n and 2n + 1 of the next level.
    """

    diameter: Floats  # (tubes,), m
    length: float
    bend: Floats  # radians turned towards +x along the tube
    twist: float  # radians about z from the axes at the end of the level above
    steps: int
    eddies: float = 0.0  # turbulent diffusivity ÷ (speed × diameter)


def build_airway(anatomy: Anatomy) -> list[Tubes]:
    """From the lips inwards."""
    one = np.ones(1)
    levels = [
        Tubes(0.022 * anatomy.mouth * one, 0.07, 0.3 * one, -np.pi / 2, 5),
        Tubes(0.017 * one, 0.08, (np.pi / 2 - 0.3) * one, 0.0, 10),
        Tubes(0.018 * anatomy.trachea * one, 0.12, 0 * one, 0.0, 4, eddies=1e-4),
    ]
    widths = one
    for generation, (diameter_mm, length_mm) in enumerate(_BRONCHI_MM):
        count = 2 * len(widths)
        widths = np.outer(widths, _DAUGHTER_WIDTHS[generation]).ravel()
        diameter = 1e-3 * diameter_mm * widths * anatomy.bronchi[count - 2 : 2 * count - 2]
        if count == SEGMENTS:
            diameter[SITES[anatomy.site] :][:2] *= 1 - anatomy.constriction
        bend = np.tile([-_BRANCH_ANGLE, _BRANCH_ANGLE], count // 2)
        levels.append(Tubes(diameter, 1e-3 * length_mm, bend, _PLANE_TURN if generation else np.pi / 2, 6))
    return levels


def divide_flow(levels: list[Tubes], flow: float) -> list[Floats]:
    """Each tube's flow in m³/s, with equal pressure at all the segmental outlets."""
    flows = [np.full(len(level.diameter), flow / len(level.diameter)) for level in levels]
    for _ in range(40):  # resistance depends on flow, so the two are relaxed together
        below: Floats = np.zeros(SEGMENTS)
        shares = []
        for level, through in zip(levels[: -GENERATIONS - 1 : -1], flows[::-1], strict=False):
            conductance = 1 / (_resistance(level, through) + below).reshape(-1, 2)
            below = 1 / conductance.sum(axis=1)
            shares.append(conductance * below[:, None])
        for depth, share in enumerate(shares[::-1], len(levels) - GENERATIONS):
            flows[depth] = (flows[depth] + (flows[depth - 1][:, None] * share).ravel()) / 2
    return flows


def mean_speed(level: Tubes, flow: Floats) -> Floats:
    return flow / (np.pi / 4 * level.diameter**2)


def _resistance(level: Tubes, flow: Floats) -> Floats:
    """Poiseuille's, raised by Pedley's factor for developing flow, and the jet's loss at an outlet."""
    speed = mean_speed(level, flow)
    reynolds = speed * level.diameter / KINEMATIC_VISCOSITY
    pedley = np.maximum(0.327 * np.sqrt(reynolds * level.diameter / level.length), 1)
    friction = pedley * 128 * VISCOSITY * level.length / (np.pi * level.diameter**4)
    return np.asarray(friction + (len(flow) == SEGMENTS) * AIR_DENSITY * speed**2 / (2 * flow))
