"""A record of every exchange with the instruments, for `doctor --report`."""

import logging
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

log = logging.getLogger("hw.trace")
_MAX_CHARACTERS = 400  # of one request or reply
_MAX_USB_BYTES = 512  # more is a spectrum, and one that a killed test left behind is a subject's


def note(channel: str, request: object, reply: object) -> None:
    log.debug("%s > %.*r < %.*r", channel, _MAX_CHARACTERS, request, _MAX_CHARACTERS, reply)


def start_trace(path: Path) -> None:
    """For the rest of this process. Each line is written at once, so a killed process leaves its last exchange."""
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(created).3f %(message)s"))
    for logger in (log, logging.getLogger("sensirion_i2c_driver")):
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
        logger.propagate = False
    with suppress(ImportError):
        from usb.core import Device

        for name in ("ctrl_transfer", "read", "write"):
            setattr(Device, name, _traced(getattr(Device, name)))


def _traced(transfer: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(transfer)
    def traced(device: Any, *request: Any, **options: Any) -> Any:
        reply: Any = None
        try:
            reply = transfer(device, *request, **options)
        except OSError as error:
            reply = error
            raise
        finally:
            shown = reply
            if isinstance(reply, array):
                shown = f"{len(reply)} bytes" if len(reply) > _MAX_USB_BYTES else reply.tobytes()
            note(f"USB {transfer.__name__}", request, shown)
        return reply

    return traced
