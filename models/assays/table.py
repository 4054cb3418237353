"""The one table of assays. It imports none of them, so a command pays only for the assay that it uses."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from models.records.assay import Assay

if TYPE_CHECKING:
    from models.assays.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class AssayInfo:
    title: str  # on a screen
    description: str  # in an export
    features: str  # what the model compares, in the plural
    needs_flow: bool  # whether a test records the flow of the breath
    batch_size: int  # how many samples are best worked on together
    recipe_path: str

    def recipe_type(self) -> "type[Recipe]":
        return cast("type[Recipe]", resolve_name(self.recipe_path))


ASSAYS: dict[Assay, AssayInfo] = {
    "filter": AssayInfo(
        title="Filter",
        description="Exhaled aerosol pattern on a filter",
        features="tile dimensions",
        needs_flow=True,
        batch_size=1,  # photos are large
        recipe_path="models.assays.filter.recipe:FilterRecipe",
    ),
    "spectrum": AssayInfo(
        title="Spectrum",
        description="Raman spectrum of breath",
        features="spectra",
        needs_flow=False,
        batch_size=256,
        recipe_path="models.assays.spectrum.recipe:SpectrumRecipe",
    ),
}
