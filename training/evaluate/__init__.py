"""Judging a model against known labels: the numbers and the verdict. `training.report` draws them."""
