"""What can happen to a photo. Each takes a grey image, its disc and a random generator."""

import io

import numpy as np
from PIL import Image, ImageFilter


def _moved(image, disc, turn=0.0, scale=1.0, shift=(0.0, 0.0)):
    cos, sin = np.cos(turn), np.sin(turn)
    matrix = np.array([[cos, -sin], [sin, cos]]) / scale
    affine = np.c_[matrix, disc.centre - matrix @ (disc.centre + shift)].ravel().tolist()
    return image.transform(
        image.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, fillcolor=round(disc.ground)
    )


def _times(image, gain):
    return Image.fromarray(np.clip(np.asarray(image) * np.float32(gain) + 0.5, 0, 255).astype(np.uint8))


def _axes(image, disc, rng, at=(0, 0)):
    """Coordinates in disc radii about `at`, along a random direction and across it."""
    angle = rng.uniform(0, 2 * np.pi)
    x = ((np.arange(image.width) - disc.centre[0]) / disc.radius_px - at[0]).astype(np.float32)
    y = ((np.arange(image.height) - disc.centre[1]) / disc.radius_px - at[1]).astype(np.float32)[:, None]
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + y * sin, y * cos - x * sin


def shifted(image, disc, rng):
    angle = rng.uniform(0, 2 * np.pi)
    return _moved(image, disc, shift=0.05 * np.array([np.cos(angle), np.sin(angle)]) * image.size)


def shrunk(image, disc, rng):
    return _moved(image, disc, scale=0.9)


def rotated(image, disc, rng):
    return _moved(image, disc, turn=rng.uniform(0, 2 * np.pi))


def lit_from_one_side(image, disc, rng):
    return _times(image, 1 + 0.15 * _axes(image, disc, rng)[0])


def lit_in_waves(image, disc, rng):
    return _times(image, 1 + 0.15 * np.sin(2.2 * _axes(image, disc, rng)[0] + rng.uniform(0, 2 * np.pi)))


def exposed(gain):
    return lambda image, disc, rng: _times(image, gain)


def compressed(image, disc, rng):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=30)
    return Image.open(file)


def defocused(sigma_px):
    return lambda image, disc, rng: image.filter(ImageFilter.GaussianBlur(sigma_px))


def smudged(radius, darkness, *, stretch=1.5, softness=0.02, ridges=False):
    """An oval somewhere on the filter. Lengths are in disc radii."""

    def smudge(image, disc, rng):
        along, across = _axes(image, disc, rng, rng.uniform(-0.55, 0.55, 2).tolist())
        cover = np.clip((radius - np.hypot(along / stretch, across)) / softness + 0.5, 0, 1)
        if ridges:
            cover *= 0.5 + 0.5 * np.sin(2 * np.pi / 0.04 * np.hypot(along, across))
        return _times(image, 1 - darkness * cover)

    return smudge


HARMLESS = {
    "shift 5%": shifted,
    "scale 0.9": shrunk,
    "any rotation": rotated,
    "light ±15%, sloping": lit_from_one_side,
    "light ±15%, wavy": lit_in_waves,
    "light +15%": exposed(1.15),
    "exposure × 0.6": exposed(0.6),
    "JPEG quality 30": compressed,
}
# These may be refused, but must not be misread.
RISKY = {
    "exposure × 1.5": exposed(1.5),
    "exposure × 2.5": exposed(2.5),
    "defocus 0.7 px": defocused(0.7),
    "defocus 1 px": defocused(1),
    "defocus 2 px": defocused(2),
    "defocus 6 px": defocused(6),
}
SMUDGES = {
    "small blot": smudged(0.05, 0.7, stretch=1),
    "smear": smudged(0.12, 0.35, softness=0.08),
    "streak": smudged(0.03, 0.6, stretch=10),
    "fingerprint": smudged(0.2, 0.5, ridges=True),
    "large faint smudge": smudged(0.3, 0.2, softness=0.1),
}
