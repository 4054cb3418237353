"""The report: one HTML file that needs nothing else."""

from training.report.page import render_report

__all__ = ["render_report"]
