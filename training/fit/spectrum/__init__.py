"""Matrix product state classifiers for the spectrum assay."""

from training.fit.spectrum.trainer import make_trainer

__all__ = ["make_trainer"]
