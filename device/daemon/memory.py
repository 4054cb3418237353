"""Keeping the daemon small between tests."""

import ctypes
import os
import platform

_THRESHOLDS = {"TRIM": -1, "MMAP": -3}  # their numbers in malloc.h
_LARGE_BYTES = 1 << 20  # smaller arrays come and go so often that asking the system each time would be slow


def release_large_blocks() -> None:
    """Makes this process and its children give each large block back to the system when it is freed.

    By default, glibc raises its thresholds to the largest block so far, and then keeps room for several photos.
    """
    if platform.libc_ver()[0] == "glibc":
        for name, number in _THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(number, _LARGE_BYTES)
            os.environ[f"MALLOC_{name}_THRESHOLD_"] = str(_LARGE_BYTES)
