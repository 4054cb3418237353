"""Laser heads, and the guard through which alone they are switched on."""
