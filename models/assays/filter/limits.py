"""The limits by which a photo is refused. A bundle stores them, so retuning these changes only new models.

They were set on simulated photos. Lengths are in disc radii, grey levels are out of 255, and a depth is an optical
depth. The limits that depend on the cohort are fitted by training.fit.filter.limits.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    # Finding the disc
    min_radius_px: int = 120  # below this, specks are smaller than a pixel
    max_cropped_aspect: float = 1.1  # of a picture that is cropped to the disc
    # The paper must reach (factor × the ground's level + offset): in the whole photo, and across the rim.
    photo_contrast: tuple[float, float] = (1.4, 6)
    rim_contrast: tuple[float, float] = (1.3, 5)
    min_round_outline: float = 0.25  # share of the bright outline that lies on one circle
    min_rim_in_photo: float = 0.6  # share of the rim
    min_clean_rim: float = 0.5  # share of the rim that lies on the fitted ellipse
    max_oval: float = 0.04  # the axes' difference over their sum: a camera tilted by about 20°
    max_rim_blur: float = 0.012
    # Finding the index mark
    min_mark_height: float = 0.25  # above the ground, as a share of the paper's
    mark_widths_rad: tuple[float, float] = (0.025, 0.15)  # marks of radius 0.025 to 0.05, with room for blur
    # Judging the deposit without a model
    min_paper_to_mark: float = 0.4  # darker paper than this is covered all over
    min_paper_level: float = 30
    mostly_clipped: float = 0.5  # share of the paper at full scale
    min_specks: float = 5e-4  # share of the disc; fewer dark specks than this are dust
    min_stain: float = 0.03  # depth; paper and light alone vary less than this
    dense_specks: float = 0.01  # share of the disc, from which `max_veil` applies
    max_veil: float = 0.7  # depth of the brightest parts between the specks
    max_cover: float = 0.8  # share of the disc
    solid_patch: tuple[float, float] = (1.5, 0.15)  # a smudge exceeds factor × the depth around it + offset
    # Comparing with the training photos
    extra_blur: float = 0.002  # allowed beyond theirs,
    extra_blur_px: float = 0.7  # or this if it is more, since resampling a photo blurs it
    patch_allowance: float = 1.15  # times their darkest patches
    # The mean depth of specks up to which paper still shows in a blot, and in a film.
    open_depths: tuple[float, float] = (0.35, 0.9)
    gap_closure: float = 0.7  # how much of the depth beyond that may close the gaps between specks
