"""Calibrations and controls."""
