"""Simulated cohorts for both assays. Nothing here is patient data."""
