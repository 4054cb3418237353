"""Spectrometer drivers, each above a pure codec."""
