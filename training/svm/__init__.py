"""Training the filter assay's support vector machine."""

from training.svm.trainer import make_trainer

__all__ = ["make_trainer"]
