"""Rendering particle positions as a photo of the filter holder."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from models.assays.filter.holder import MARK_DISTANCE, Bytes
from models.records.samples import Floats

_GROUND = 0.06  # reflectance, against the paper's
_MARK_RADIUS = 0.035  # in disc radii
_SPECK_SIGMA = 0.0024
_SPECK_DEPTH = 1.0  # optical depth at the middle of one speck


@dataclass(frozen=True)
class Scene:
    side: int = 1024  # pixels
    radius: float = 0.39  # of the disc, as a share of the side; 0.5 crops to the disc
    shift: tuple[float, float] = (0.0, 0.0)  # of the disc, right and down, as shares of the side
    turn: float = 0.0  # of the holder, clockwise in radians
    tilt: tuple[float, float] = (0.0, 0.0)  # the light's relative change over one radius, right and down
    paper: float = 205.0  # grey level
    noise: float = 1.0  # standard deviation on clean paper, in grey levels

    @classmethod
    def ordinary(cls, rng: np.random.Generator) -> "Scene":
        """The small differences between one seating of the holder and the next."""
        x, y, right, down, size, turn, light = rng.uniform(-1, 1, 7).tolist()
        return cls(
            radius=cls.radius * (1 + 0.01 * size),
            shift=(0.01 * x, 0.01 * y),
            turn=0.05 * turn,
            tilt=(0.02 * right, 0.02 * down),
            paper=cls.paper * (1 + 0.03 * light),
        )


def photograph(points: Floats, rng: np.random.Generator, scene: Scene) -> Bytes:
    """`points` is (2, particles) in disc radii, with x to the right and y towards the index mark."""
    side, radius_px = scene.side, scene.radius * scene.side
    centre = (np.array(scene.shift) + 0.5) * side
    cos, sin = np.cos(scene.turn), np.sin(scene.turn)
    to_pixels = radius_px * np.array([[cos, sin], [sin, -cos]])
    on_filter = points[:, np.hypot(*points) < 1]
    sigma_px = _SPECK_SIGMA * radius_px
    depth = gaussian_filter(_splat(to_pixels @ on_filter + centre[:, None], side), sigma_px, truncate=3)
    paper = np.exp(depth * np.float32(-_SPECK_DEPTH * 2 * np.pi * sigma_px**2))

    x, y = (np.arange(side) + 0.5 - centre[:, None]).astype(np.float32)
    mark_x, mark_y = (to_pixels[:, 1] * MARK_DISTANCE).tolist()
    bright = _spot(x, y, radius_px) * paper + _spot(x - mark_x, y - mark_y, _MARK_RADIUS * radius_px)
    light = 1 + x * (scene.tilt[0] / radius_px) + y[:, None] * (scene.tilt[1] / radius_px)
    relative = (_GROUND + (1 - _GROUND) * bright) * np.maximum(light, 0)
    shot_noise = scene.noise * np.sqrt(relative) * rng.standard_normal((side, side), np.float32)
    return np.asarray(np.clip(scene.paper * relative + shot_noise + 0.5, 0, 255).astype(np.uint8))


def _splat(pixels: Floats, side: int) -> Floats:
    """Shares each point among its four nearest pixels."""
    inside = pixels[:, ((pixels >= 0.5) & (pixels < side - 0.5)).all(axis=0)] - 0.5
    (left, top), (right, down) = inside.astype(np.intp), inside % 1
    at = top * side + left
    weights = np.r_[(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down]
    counts = np.bincount(np.r_[at, at + 1, at + side, at + side + 1], weights, side * side)
    return counts.astype(np.float32).reshape(side, side)


def _spot(x: Floats, y: Floats, radius_px: float) -> Floats:
    """A disc about the origin, with an edge as soft as a good lens leaves it."""
    return np.asarray(np.clip((radius_px - np.sqrt(x**2 + y[:, None] ** 2)) / 1.5 + 0.5, 0, 1))
