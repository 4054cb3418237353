"""Bringing a bundle of an earlier format to the present one, with the same outcomes. Nothing else knows of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.analysis.format import FORMAT as FORMAT
from models.records.message import Json

_Arrays = dict[str, NDArray[Any]]


def upgrade(manifest: Json, arrays: _Arrays) -> None:
    """Changes both in place."""
    for version in range(manifest["format"], FORMAT):
        _FROM_VERSION[version](manifest, arrays)


def _from_1(manifest: Json, arrays: _Arrays) -> None:
    """Format 1 had no check of a spectrum's broad parts, nor of an overexposed stain."""
    if "max_distances" in arrays:
        arrays["max_distances"] = np.append(arrays["max_distances"][:2], np.float32(np.inf))
    if "dose" in arrays:
        arrays["max_clipped"] = np.array(1.0)
        # For a low dose, it asked for a margin of twice the added noise.
        arrays["doubt_scale"], arrays["doubt_power"] = np.array(2.0), np.array(0.5)


def _from_2(manifest: Json, arrays: _Arrays) -> None:
    if "components" in arrays:  # there was no drift alarm
        arrays["outside"] = arrays["components"][:, :0]
    if "mean_lead" in arrays:
        arrays["doubt_scale"], arrays["doubt_power"] = np.log(19) / (2 * arrays["mean_lead"]), np.array(1.0)
    if manifest["assay"] == "filter":
        recipe, tuned = manifest["recipe"], manifest["card"]["tuned"]
        recipe |= {
            "version": 3,
            "fine_maps": {1: False, 2: True}[recipe["version"]],
            "limits": _FILTER_LIMITS,
        }
        tuned |= {f"{name} weight": weight for name, weight in tuned.pop("blocks", {}).items()}


# What filter recipes 1 and 2 applied without storing it. Retuning the defaults must not change those models.
_FILTER_LIMITS = {
    "min_radius_px": 120, "max_cropped_aspect": 1.1, "photo_contrast": (1.4, 6), "rim_contrast": (1.3, 5),
    "min_round_outline": 0.25, "min_rim_in_photo": 0.6, "min_clean_rim": 0.5, "max_oval": 0.04,
    "max_rim_blur": 0.012, "min_mark_height": 0.25, "mark_widths_rad": (0.025, 0.15),
    "min_paper_to_mark": 0.4, "min_paper_level": 30, "mostly_clipped": 0.5, "min_specks": 0.0005,
    "min_stain": 0.03, "dense_specks": 0.01, "max_veil": 0.7, "max_cover": 0.8, "solid_patch": (1.5, 0.15),
    "extra_blur": 0.002, "extra_blur_px": 0.7, "patch_allowance": 1.15, "open_depths": (0.35, 0.9),
    "gap_closure": 0.7,
}  # fmt: skip

_FROM_VERSION: dict[int, Callable[[Json, _Arrays], None]] = {1: _from_1, 2: _from_2}
