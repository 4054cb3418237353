"""Labelled cohorts, their folds and their features."""
