"""Decisions and diagnoses that people add to results."""
