"""Everything the device remembers: one append-only, hash-chained trail of events, and the raw samples."""

from device.store.store import Store

__all__ = ["Store"]
