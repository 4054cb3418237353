"""Finding the filter in a photo, and turning it upright at a standard size.

The holder shows a bright disc on a dark ground, and one bright index mark that says which way is up.
A full-size photo is only ever read as bytes; everything in floating point is small.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from models.assays.filter.limits import Limits
from models.assays.filter.refusal import Refusal
from models.records.samples import Floats

SIDE = 768  # of the registered picture, whose inscribed circle is the disc
MARK_DISTANCE = 1.07  # in disc radii, as are all lengths here that name no unit

_THUMBNAIL_PX = 256
_RAYS = 240
_EDGE_REACH = 0.045
_DEFAULTS = Limits()

Bytes = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Disc:
    centre: Floats  # (x, y) in pixels from the photo's top left corner
    axes: Floats  # (2, 2): takes the unit circle to the rim; not round if the camera is tilted
    blur: float = 0.0  # standard deviation of the rim's edge
    ground: float = 0.0  # grey levels just outside and inside the rim
    paper: float = 0.0
    mark: float = 0.0  # grey level, once `register` has found it

    @property
    def radius_px(self) -> float:
        return float(np.sqrt(np.linalg.det(self.axes)))

    def at(self, radii: Floats, angles: Floats) -> Floats:
        """(2, angles, radii): where these polar coordinates are in the photo."""
        directions = self.axes @ np.stack([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centre[:, None, None] + directions[:, :, None] * radii)


def as_bytes(pixels: NDArray[np.uint8] | NDArray[np.uint16]) -> Bytes:
    """The top eight bits in use, since 10-, 12- and 14-bit sensors are saved in 16-bit files unscaled."""
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels, np.uint8)
    spare_bits = max(int(pixels.max(initial=0)).bit_length() - 8, 0)
    narrow = np.empty(pixels.shape, np.uint8)
    np.right_shift(pixels, spare_bits + spare_bits % 2, out=narrow, casting="unsafe")
    return narrow


def register(pixels: Bytes, cropped: bool, limits: Limits = _DEFAULTS) -> tuple[Bytes, Disc]:
    """The disc, SIDE pixels across with the mark at the top. Raises Refusal.

    A `cropped` picture is upright already, and the disc touches its four sides.
    """
    if min(pixels.shape) < 2 * limits.min_radius_px:
        raise Refusal("low_resolution", f"the picture is {pixels.shape[1]} × {pixels.shape[0]} pixels")
    if cropped:
        half = np.array(pixels.shape[::-1]) / 2
        if half.max() > limits.max_cropped_aspect * half.min():
            raise Refusal("no_disc", "the model takes square pictures that are cropped to the disc")
        disc, turn = Disc(half, np.diag(half)), 0.0
    else:
        disc = find_disc(pixels, limits)
        angle, level = _find_mark(pixels, disc, limits)
        disc, turn = replace(disc, mark=level), angle + np.pi / 2
    return _resample(pixels, disc, turn), disc


def find_disc(pixels: Bytes, limits: Limits = _DEFAULTS) -> Disc:
    """Raises Refusal unless there is a whole, sharp disc."""
    rough = _rough_disc(pixels, limits)
    disc = _fit_rim(pixels, rough, limits)
    missed_px = np.abs(disc.centre - rough.centre).max() + np.abs(disc.axes - rough.axes).max()
    if missed_px > 0.01 * disc.radius_px:  # only rays centred on the rim see both sides of a soft edge
        disc = _fit_rim(pixels, disc, limits)
    reach = 0.99 * np.hypot(*disc.axes.T)
    if (disc.centre < reach).any() or (disc.centre + reach > pixels.shape[::-1]).any():
        raise Refusal("disc_cut_off", "the disc runs over the edge of the photo")
    if disc.radius_px < limits.min_radius_px:
        raise Refusal("low_resolution", f"the disc is {2 * disc.radius_px:.0f} pixels across")
    if disc.blur > limits.max_rim_blur:
        raise Refusal("blurred", f"the rim is spread over {disc.blur:.1%} of the radius")
    return disc


def _rough_disc(pixels: Bytes, limits: Limits) -> Disc:
    """The circle through most of the outline of whatever is bright, by random sample consensus."""
    stride = max(round(min(pixels.shape) / (2 * _THUMBNAIL_PX)), 1)
    thumbnail, factor = np.asarray(Image.fromarray(pixels[::stride, ::stride]).reduce(2)), 2 * stride
    ground, paper = np.searchsorted(np.bincount(thumbnail.ravel()).cumsum() / thumbnail.size, [0.05, 0.995])
    if paper < np.polyval(limits.photo_contrast, ground):
        raise Refusal("no_disc", "there is nothing bright on a dark ground")
    # The lower level keeps a heavy deposit inside the outline; the higher keeps a pale holder out of it.
    circle = _outline_circle(thumbnail > int(0.75 * ground + 0.25 * paper))
    if circle[0] < 0.8:
        circle = max(circle, _outline_circle(thumbnail > int(0.45 * ground + 0.55 * paper)))
    support, x, y, radius = circle
    if support < limits.min_round_outline:
        raise Refusal("no_disc", "nothing in the photo is round")
    return Disc(np.array([x, y]) * factor - (stride - 1) / 2, np.eye(2) * radius * factor)


def _outline_circle(bright: NDArray[np.bool_]) -> tuple[float, float, float, float]:
    """The share of the outline that lies on its best circle, and that circle's x, y and radius."""
    points = np.concatenate([_row_ends(bright), _row_ends(bright.T)[:, ::-1]])
    if len(points) < 40:
        return 0.0, 0.0, 0.0, 0.0
    # x² + y² = 2ax + 2by + c is linear in the centre (a, b).
    design, squares = np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1)
    triples = np.random.default_rng(0).integers(len(points), size=(64, 3))
    triples = triples[np.abs(np.linalg.det(design[triples])) > 1]
    fits = np.linalg.solve(design[triples], squares[triples, None])[..., 0]
    radii = np.sqrt(fits[:, 2:] + (fits[:, :2] ** 2).sum(axis=1, keepdims=True))
    near = np.abs(squares - fits @ design.T) < 2 * radii * (0.7 + 0.015 * radii)
    near &= (radii > 8) & (radii < max(bright.shape))
    if not near.any():
        return 0.0, 0.0, 0.0, 0.0
    best = near[near.sum(axis=1).argmax()]
    x, y, c = np.linalg.lstsq(design[best], squares[best])[0].tolist()
    return float(best.mean()), x, y, (c + x * x + y * y) ** 0.5


def _row_ends(bright: NDArray[np.bool_]) -> Floats:
    """(x, y) where each row's brightness starts and stops, other than at the frame."""
    width = bright.shape[1]
    x = np.concatenate([bright.argmax(axis=1), width - bright[:, ::-1].argmax(axis=1)])
    y = np.tile(np.arange(len(bright)) + 0.5, 2)
    return np.asarray(np.c_[x, y][(x > 0) & (x < width)])


def _fit_rim(pixels: Bytes, guess: Disc, limits: Limits) -> Disc:
    """Measures the edge along rays that run inwards, and fits an ellipse to it."""
    angles = np.arange(_RAYS) * (2 * np.pi / _RAYS)
    radii = 1 + np.linspace(_EDGE_REACH, -_EDGE_REACH, 61)
    rays = _sample(pixels, guess.at(radii, angles))
    seen = ~np.isnan(rays[:, len(radii) // 2])
    if seen.mean() < limits.min_rim_in_photo:
        raise Refusal("disc_cut_off", "much of the rim is outside the photo")
    rays, angles = rays[seen], angles[seen]
    # Where the frame is close, the outermost sample within it stands in for those beyond.
    outermost = rays[np.arange(len(rays)), np.isnan(rays).argmin(axis=1)]
    rays = np.where(np.isnan(rays), outermost[:, None], rays)
    grounds = rays[:, :10].mean(axis=1)
    ground = float(np.median(grounds))
    papers = np.sort(rays[:, 30:], axis=1)[:, -6]
    paper = float(np.median(papers))
    if paper < np.polyval(limits.rim_contrast, ground):
        raise Refusal("no_disc", "the round shape is not bright on a dark ground")
    rise = (rays - grounds[:, None]) / np.maximum(papers - grounds, 0.2 * (paper - ground))[:, None]
    edge, foot = (_first_crossing(rise, level, radii) for level in (0.5, 0.16))

    harmonics = np.stack([angles**0, *(wave(k * angles) for k in (1, 2) for wave in (np.cos, np.sin))], 1)
    on_rim = np.abs(edge - 1) < _EDGE_REACH
    for tolerance in (0.02, 0.01, 0.006):
        fit = np.linalg.lstsq(harmonics[on_rim], edge[on_rim])[0]
        on_rim = np.abs(edge - harmonics @ fit) < tolerance
    size, x, y, oval, skew = fit
    axes = guess.axes @ np.array([[size + oval, skew], [skew, size - oval]])
    long, short = np.linalg.svd(axes, compute_uv=False)
    if on_rim.mean() < limits.min_clean_rim or long - short > limits.max_oval * (long + short):
        raise Refusal("no_disc", "the bright shape has no round, clean rim")
    # The outer half of the edge owes nothing to the deposit. Shake blurs only some directions.
    widths = (foot - edge)[on_rim]
    blur = float(np.sort(np.median(widths[len(widths) % 8 :].reshape(8, -1), axis=1))[-2])
    return Disc(guess.centre + guess.axes @ (x, y), axes, blur, ground, paper)


def _first_crossing(rise: Floats, level: float, radii: Floats) -> Floats:
    """The radius at which each ray first reaches `level`; the outermost if it starts there or never does."""
    after = (rise >= level).argmax(axis=1)
    rays = np.arange(len(rise))
    high, low = rise[rays, after], rise[rays, after - 1]
    overshoot = np.where(after > 0, (high - level) / np.maximum(high - low, 1e-9), 0)
    return np.asarray(radii[after] + overshoot * (radii[0] - radii[1]))


def _find_mark(pixels: Bytes, disc: Disc, limits: Limits) -> tuple[float, float]:
    """The mark's angle, clockwise from the photo's x axis, and its grey level."""
    step = 2 * np.pi / 1080
    angles = np.arange(1080) * step
    ring = _sample(pixels, disc.at(MARK_DISTANCE + np.linspace(-0.015, 0.015, 5), angles))
    rise = np.nan_to_num(ring, nan=disc.ground).mean(axis=1)
    rise -= np.median(rise)
    # With the brightest stretch in the middle, the mark never wraps round.
    peak = int(np.convolve(np.pad(rise, 3, "wrap"), np.ones(7), "valid").argmax())
    rise, angles = np.roll(rise, 540 - peak), angles + (peak - 540) * step
    height = float(rise[537:544].mean())
    if height < limits.min_mark_height * (disc.paper - disc.ground):
        if np.isnan(ring).any():
            raise Refusal("disc_cut_off", "the index mark may be outside the photo")
        raise Refusal("no_mark", "nothing bright lies beside the disc")
    starts, stops = np.flatnonzero(np.diff(rise > height / 2, prepend=False, append=False)).reshape(-1, 2).T
    wide = (stops - starts) * step >= limits.mark_widths_rad[0]  # narrower ones are dust
    if wide.sum() > 1:
        raise Refusal("no_mark", f"{wide.sum()} bright spots could be the mark")
    if not wide.any() or (stops - starts).max() * step > limits.mark_widths_rad[1]:
        raise Refusal("no_mark", "the bright spot beside the disc is the wrong size")
    mark = slice(max(starts[wide][0] - 2, 0), stops[wide][0] + 2)
    return float(np.average(angles[mark], weights=np.clip(rise[mark], 0, height))), disc.ground + height


def _sample(pixels: Bytes, points: Floats) -> Floats:
    """Bilinear samples at (2, ...) points; NaN outside the photo."""
    height, width = pixels.shape
    x, y = points - 0.5
    left, top = np.clip(x, 0, width - 2).astype(np.intp), np.clip(y, 0, height - 2).astype(np.intp)
    right, down = x - left, y - top
    flat, at = pixels.reshape(-1), top * width + left
    upper = flat[at] * (1 - right) + flat[at + 1] * right
    lower = flat[at + width] * (1 - right) + flat[at + width + 1] * right
    inside = (np.abs(right - 0.5) <= 0.5) & (np.abs(down - 0.5) <= 0.5)
    return np.where(inside, upper + (lower - upper) * down, np.nan)


def _resample(pixels: Bytes, disc: Disc, turn: float) -> Bytes:
    image, origin = Image.fromarray(pixels), np.zeros(2)
    # Interpolation alone would step over particles in a large photo, so whole pixels are averaged first.
    factor = max(int(2 * disc.radius_px / SIDE + 0.6), 1)
    if factor > 1:
        reach = np.hypot(*disc.axes.T) + factor
        origin = np.maximum(disc.centre - reach, 0).astype(int)
        end = np.minimum(disc.centre + reach, image.size).astype(int)
        image = image.reduce(factor, (*origin.tolist(), *end.tolist()))
    cos, sin = np.cos(turn), np.sin(turn)
    matrix = disc.axes @ np.array([[cos, -sin], [sin, cos]]) / factor
    offset = (disc.centre - origin) / factor - matrix.sum(axis=1)
    affine = np.c_[matrix * (2 / SIDE), offset].ravel().tolist()
    return np.asarray(
        image.transform((SIDE, SIDE), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
    )
