"""The B&W Tek BTC100's ASCII protocol, as pure functions over bytes."""

import re
from collections.abc import Iterable

from hw.faults import Fault

PIXELS = 2048
SCAN_BYTES = 7 * PIXELS + 1
_SCAN = re.compile(rb"(?:\d{5}\r\n){%d}\0" % PIXELS)


def encode_command(command: str) -> bytes:
    return command.encode("ascii") + b"\n"


def acknowledgement(command: str) -> bytes:
    return command.encode("ascii") + b"\r\nACK\r\n"


def after_acknowledgement(received: bytes, command: str) -> bytes | None:
    """What follows the acknowledgement, or None until it has come. Junk before it is skipped."""
    _, found, rest = received.partition(acknowledgement(command))
    return rest if found else None


def encode_scan(counts: Iterable[int]) -> bytes:
    return b"".join(b"%05d\r\n" % count for count in counts) + b"\0"


def decode_scan(received: bytes) -> list[int] | None:
    """None until the scan has ended. It has no checksum, so any slip in its layout raises Fault."""
    if b"\0" not in received and len(received) < SCAN_BYTES:
        return None
    counts = [int(line) for line in received[: SCAN_BYTES - 1].split()] if _SCAN.match(received) else []
    if not counts or max(counts) > 0xFFFF:
        raise Fault("spectrometer_garbled", f"a scan is not {PIXELS} 16-bit numbers")
    return counts
