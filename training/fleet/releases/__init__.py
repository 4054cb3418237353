"""Signing what each device should run."""
