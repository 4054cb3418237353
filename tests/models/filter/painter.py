"""A second photo generator that shares no code or look with the simulator, only the holder's description.

It paints hard-edged dots or a smooth stain on tinted, fibrous paper, off centre in an oblong colour frame,
under a lens that vignettes. The grade is the depth of a crescent-shaped gap; it has no physics.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

GRADES = ("D0", "D1", "D2", "D3")


@dataclass(frozen=True)
class Style:
    dots: int = 0
    dot_radius: float = 0.0  # in disc radii
    dot_level: float = 0.0  # against the paper
    stain: float = 0.0  # mean optical depth
    noise: float = 2.0  # grey levels
    texture: float = 0.01
    vignette: float = 0.1  # light lost at one radius from the frame's middle
    ground: float = 0.12
    paper: float = 215.0
    mark_radius: float = 0.03


STYLES = {
    "sparse": Style(dots=4000, dot_radius=0.006, dot_level=0.25, noise=3, mark_radius=0.025),
    "faint": Style(dots=15_000, dot_radius=0.003, dot_level=0.6, texture=0.02, paper=230, ground=0.05),
    "dense": Style(dots=14_000, dot_radius=0.0065, dot_level=0.15, noise=4, ground=0.25, mark_radius=0.05),
    "stain": Style(stain=0.25, vignette=0.15, paper=200, mark_radius=0.04),
}


def paint(style, grade, seed, dose=1.0, size=(1280, 960)):
    """An RGB image, with its dots' true places in `info`. A seed is one subject and seating, at any dose."""
    rng = np.random.default_rng([seed, grade])
    width, height = size
    radius = min(size) * rng.uniform(0.35, 0.37)
    room = np.array(size) * 0.45 - 1.13 * radius
    centre = np.array(size) / 2 + room * rng.uniform(-1, 1, 2)
    turn = rng.normal(0, 0.1)
    cos, sin = np.cos(turn), np.sin(turn)
    density = draw_density(grade, rng)
    dose *= rng.uniform(0.9, 1.1)
    columns = ((np.arange(width) + 0.5 - centre[0]) / radius).astype(np.float32)
    rows = ((np.arange(height)[:, None] + 0.5 - centre[1]) / radius).astype(np.float32)

    def on_disc(x, y):
        return centre + radius * np.stack([x * cos + y * sin, x * sin - y * cos], axis=-1)

    def oversampled(spots, background):
        canvas = Image.new("L", (2 * width, 2 * height), background)
        draw = ImageDraw.Draw(canvas)
        for x, y, reach, level in (np.asarray(spots) * (2, 2, 2 * radius, 1)).tolist():
            draw.ellipse((x - reach, y - reach, x + max(reach - 1, 0), y + max(reach - 1, 0)), round(level))
        return np.asarray(canvas.reduce(2).filter(ImageFilter.GaussianBlur(0.5)), np.float32) / 255

    bright = oversampled([(*centre, 1, 255), (*on_disc(0, 1.07), style.mark_radius, 255)], 0)
    paper = 1 + style.texture * (_mottle(rng, size, 3) + 0.4 * _mottle(rng, size, 24))
    dots = np.empty((2, 0))
    if count := round(style.dots * dose):
        x, y = rng.uniform(-1, 1, (2, 8 * count))
        kept = np.flatnonzero((np.hypot(x, y) < 0.99) & (rng.uniform(0, 3.5, len(x)) < density(x, y)))[:count]
        sizes, levels = rng.uniform(0.7, 1.3, (2, len(kept))) * [[style.dot_radius], [255 * style.dot_level]]
        dots = np.array([x[kept], y[kept]])
        paper *= oversampled(np.c_[on_disc(*dots), sizes, levels], 255)
    if style.stain:
        depth = density(columns * cos + rows * sin, columns * sin - rows * cos) * (
            np.hypot(columns, rows) < 1
        )
        paper *= np.exp(-style.stain * dose * depth * (1 + 0.08 * _mottle(rng, size, 30)))

    off_axis = (columns - columns.mean()) ** 2 + (rows - rows.mean()) ** 2
    grey = (
        style.paper
        * (style.ground + (paper - style.ground) * bright)
        / (1 + style.vignette / 2 * off_axis) ** 2
    )
    grey += style.noise * rng.standard_normal(grey.shape, np.float32)
    channels = [np.clip(grey * tint + 0.5, 0, 255).astype(np.uint8) for tint in (1.03, 1.0, 0.88)]
    image = Image.merge("RGB", [Image.fromarray(channel) for channel in channels])
    image.info["dots"] = dots
    return image


def draw_density(grade, rng):
    """Two lobes and a ring, which wander from subject to subject, less the grade's crescent."""
    lobes = (np.array([[-0.4, -0.35], [0.42, -0.25]]) + rng.normal(0, 0.03, (2, 2))).tolist()
    heights = rng.uniform(1.2, 1.8, 2).tolist()
    gap = float(np.clip(0.3 * grade + rng.normal(0, 0.015), 0, 1))

    def density(x, y):
        radius = np.hypot(x, y)
        total = 0.45 + 0.6 * np.exp(-(((radius - 0.6) / 0.25) ** 2))
        for (lobe_x, lobe_y), height in zip(lobes, heights, strict=True):
            total = total + height * np.exp(-((x - lobe_x) ** 2 + (y - lobe_y) ** 2) / 0.04)
        crescent = np.exp(-(((radius - 0.6) / 0.22) ** 4) - (np.arctan2(x - 0.1, y) / 0.9) ** 4)
        return total * (1 - gap * crescent)

    return density


def _mottle(rng, size, pixels):
    coarse = rng.standard_normal((size[1] // pixels, size[0] // pixels), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))
