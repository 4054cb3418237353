"""Figures that both fitting and evaluation give."""
