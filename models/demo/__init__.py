"""Models trained on simulated data, and simulated samples that they never saw. `make demo-data` rebuilds them."""

from pathlib import Path

from models.records.samples import Assay

FOLDER = Path(__file__).parent


def demo_bundle(assay: Assay) -> Path:
    return FOLDER / f"{assay}.bundle"


def demo_samples(assay: Assay) -> list[Path]:
    """One file for each class, named after it."""
    return sorted((FOLDER / assay).iterdir())
