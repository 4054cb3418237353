"""Training the filter assay's support vector machine."""

from training.fit.filter.trainer import make_trainer

__all__ = ["make_trainer"]
