"""The Ocean Binary Protocol, as pure functions over bytes."""

import hashlib
import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from hw.faults import Fault

START = b"\xc1\xc0\x00\x11"  # the start bytes, then protocol version 0x1100
END = b"\xc5\xc4\xc3\xc2"
MAX_PAYLOAD_BYTES = 1 << 16
_HEADER = struct.Struct("<4sHHII6xBB16sI")
_IMMEDIATE_BYTES = 16
_TRAILER_BYTES = 20  # checksum and end bytes
EMPTY_FRAME_BYTES = _HEADER.size + _TRAILER_BYTES


class Flag(IntFlag):
    RESPONSE = 0x01
    ACK = 0x02
    ACK_REQUESTED = 0x04
    NACK = 0x08
    EXCEPTION = 0x10


class Kind(IntEnum):
    SERIAL_NUMBER = 0x00000100
    SERIAL_NUMBER_LENGTH = 0x00000101
    ABORT = 0x00100000
    CLEAR_BUFFER = 0x00100830
    BUFFERED = 0x00100900
    START = 0x00100902
    SPECTRUM = 0x00100928
    UNBUFFERED_SPECTRUM = 0x00101000
    GET_INTEGRATION = 0x00110000
    SET_INTEGRATION = 0x00110010
    SET_TRIGGER_MODE = 0x00110110
    WAVELENGTH_COUNT = 0x00180100
    WAVELENGTH_COEFFICIENT = 0x00180101
    NONLINEARITY_COUNT = 0x00181100
    NONLINEARITY_COEFFICIENT = 0x00181101
    COOLER_STABLE = 0x00420003


@dataclass(frozen=True)
class Message:
    kind: int
    data: bytes = b""
    flags: int = 0
    error: int = 0
    tag: int = 0  # the host's choice, which the reply repeats
    checksummed: bool = False


def encode(message: Message) -> bytes:
    is_short = len(message.data) <= _IMMEDIATE_BYTES
    immediate, payload = (message.data, b"") if is_short else (b"", message.data)
    fields = (message.flags, message.error, message.kind, message.tag, message.checksummed)
    body = _HEADER.pack(START, *fields, len(immediate), immediate, len(payload) + _TRAILER_BYTES) + payload
    return body + (_md5(body) if message.checksummed else bytes(16)) + END


def decode(received: bytes, tag: int | None = None) -> tuple[Message, int] | None:
    """The first frame (with this tag, if given) and where it ends; None until all of it has come.

    Whatever precedes it, such as the tail of an old frame, is skipped. Raises Fault if it is corrupt.
    """
    start = -1
    while 0 <= (start := received.find(START, start + 1)) <= len(received) - _HEADER.size:
        _, flags, error, kind, its_tag, checksum, short, immediate, rest = _HEADER.unpack_from(
            received, start
        )
        if tag is not None and its_tag != tag:
            continue
        if checksum > 1 or short > _IMMEDIATE_BYTES or not 0 <= rest - _TRAILER_BYTES <= MAX_PAYLOAD_BYTES:
            raise Fault("spectrometer_garbled", "a frame has an impossible header")
        end = start + _HEADER.size + rest
        if end > len(received):
            return None
        body, trailer = received[start : end - _TRAILER_BYTES], received[end - _TRAILER_BYTES : end]
        if not trailer.endswith(END) or (checksum and not trailer.startswith(_md5(body))):
            raise Fault("spectrometer_garbled", "a frame failed its check")
        data = immediate[:short] or body[_HEADER.size :]
        return Message(kind, data, flags, error, its_tag, bool(checksum)), end
    return None


def _md5(body: bytes) -> bytes:
    return hashlib.md5(body, usedforsecurity=False).digest()
