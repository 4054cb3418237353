"""Emulated hardware, beneath the real drivers. It replays what it is given and can inject faults."""
