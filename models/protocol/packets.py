"""Messages sealed between one device's key and the fleet's: the same bytes over HTTP and on a stick.

docs/fleet-formats.md describes the format.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_decrypt as decrypt
from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_encrypt as encrypt
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey
from nacl.utils import random

from models.errors import InputError
from models.protocol.enrolment import Enrolment

FORMAT = 1
TO_FLEET, TO_DEVICE = b"F", b"D"
ENDPOINT = "/device"
MAX_PACKET_BYTES = 64 << 20
MAX_MESSAGE_BYTES = 16 << 20  # the JSON part, expanded
MAX_EVENTS = 500
CHUNK_BYTES = 2 << 20  # of a repository file, in one reply

_MAGIC = b"BPPK"
_HEADER = struct.Struct(">4sBc16sI32s")  # magic, format, direction, and the Address
_LENGTH = struct.Struct(">I")
HEADER_BYTES = _HEADER.size
_NONCE_BYTES, _TAG_BYTES = 24, 16


class PacketError(InputError):
    """Bytes that are not a packet from the party expected."""


class Address(NamedTuple):
    """All that can be read without a key."""

    device: str  # 32 random hex digits
    key_number: int  # of the fleet's key
    device_key: bytes  # public


class Opened(NamedTuple):
    message: dict[str, Any]
    attachments: list[bytes]


@dataclass(frozen=True)
class Channel:
    """One end of the link between a device and its fleet.

    It takes two of the device's keys. The join key, from the enrolment file, shows that the fleet invited it. Its own
    key, which never leaves it, keeps out whoever else has seen that file.
    """

    address: Address
    key_pairs: Sequence[tuple[bytes, bytes]]  # this end's private key and the other's public one

    @classmethod
    def at_device(cls, enrolment: Enrolment) -> "Channel":
        own, join, fleet = map(bytes.fromhex, (enrolment.device_key, enrolment.join_key, enrolment.fleet_key))
        address = Address(enrolment.device, enrolment.fleet_key_number, bytes(PrivateKey(own).public_key))
        return cls(address, [(own, fleet), (join, fleet)])

    @classmethod
    def at_fleet(cls, address: Address, exchange_key: bytes, join_key: bytes) -> "Channel":
        return cls(address, [(exchange_key, address.device_key), (exchange_key, join_key)])

    def seal(
        self,
        direction: bytes,
        message: Mapping[str, Any],
        attachments: Iterable[bytes] = (),
        *,
        answering: bytes = b"",
    ) -> bytes:
        """A packet `answering` another opens only beside that one, so an old reply cannot be played again."""
        device, key_number, device_key = self.address
        header = _HEADER.pack(_MAGIC, FORMAT, direction, bytes.fromhex(device), key_number, device_key)
        parts = chain([zlib.compress(json.dumps(message, allow_nan=False).encode())], attachments)
        content = b"".join(piece for part in parts for piece in (_LENGTH.pack(len(part)), part))
        # Aead.encrypt would hold two more copies, and an attachment may be a large photo.
        nonce = random(_NONCE_BYTES)
        return header + nonce + encrypt(content, header + answering[-_TAG_BYTES:], nonce, self._key())

    def open(self, direction: bytes, packet: bytes, *, answering: bytes = b"") -> Opened:
        """Raises PacketError."""
        read_address(direction, packet)
        header, start = packet[:HEADER_BYTES], HEADER_BYTES + _NONCE_BYTES
        try:
            content = decrypt(
                packet[start:], header + answering[-_TAG_BYTES:], packet[HEADER_BYTES:start], self._key()
            )
        except (CryptoError, ValueError):
            raise PacketError("it is damaged, or sealed with another key", "unsealed") from None
        try:
            deflated, *attachments = _split(content)
            message = json.loads(zlib.decompressobj().decompress(deflated, MAX_MESSAGE_BYTES))
            if not isinstance(message, dict):
                raise ValueError("not an object")
        except (ValueError, RecursionError, struct.error, zlib.error) as error:
            raise PacketError(f"its content is malformed ({error})", "damaged") from error
        return Opened(message, attachments)

    def _key(self) -> bytes:
        # Both ends share this key. The header is authenticated and names the direction, so nothing can be reflected.
        shared = (Box(PrivateKey(own), PublicKey(peer)).shared_key() for own, peer in self.key_pairs)
        return hashlib.sha256(b"".join(shared)).digest()


def read_address(direction: bytes, packet: bytes) -> Address:
    """Needs only the first HEADER_BYTES, and proves nothing. Raises PacketError."""
    if len(packet) < HEADER_BYTES or not packet.startswith(_MAGIC):
        raise PacketError("it is not a Breathprint packet", "wrong_kind")
    _, version, heading, device, key_number, device_key = _HEADER.unpack_from(packet)
    if version > FORMAT:
        raise PacketError(f"it has the newer packet format {version}; upgrade Breathprint", "newer_format")
    if heading != direction:
        raise PacketError("it is addressed to the other end", "wrong_kind")
    return Address(device.hex(), key_number, device_key)


def _split(content: bytes) -> list[bytes]:
    parts: list[bytes] = []
    at = 0
    while at < len(content):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(content, at)[0]
        if at > len(content) or len(parts) > MAX_EVENTS:
            raise ValueError("its parts do not add up")
        parts.append(content[start:at])
    return parts
