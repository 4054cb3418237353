"""Drivers, and the emulators beneath them. Plain arrays; nothing here knows of diagnosis."""
