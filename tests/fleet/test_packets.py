import hashlib
import json
import struct
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nacl import bindings
from nacl.public import PrivateKey

from models.protocol.packets import MAX_MESSAGE_BYTES, TO_DEVICE, TO_FLEET, Address, Channel, PacketError

DEVICE_KEY, FLEET_KEY = PrivateKey(bytes(range(32))), PrivateKey(bytes(range(32, 64)))
JOIN_KEY = PrivateKey(bytes(range(64, 96)))
ADDRESS = Address("ab" * 16, 7, bytes(DEVICE_KEY.public_key))
DEVICE = Channel(ADDRESS, [(bytes(key), bytes(FLEET_KEY.public_key)) for key in (DEVICE_KEY, JOIN_KEY)])
FLEET = Channel.at_fleet(ADDRESS, bytes(FLEET_KEY), bytes(JOIN_KEY.public_key))


def by_the_manual(content, version=1):
    header = (
        b"BPPK" + bytes([version]) + b"F" + b"\xab" * 16 + struct.pack(">I", 7) + bytes(DEVICE_KEY.public_key)
    )
    own, join = (
        bindings.crypto_box_beforenm(bytes(FLEET_KEY.public_key), bytes(key))
        for key in (DEVICE_KEY, JOIN_KEY)
    )
    key, nonce = hashlib.sha256(own + join).digest(), bytes(24)
    return header + nonce + bindings.crypto_aead_xchacha20poly1305_ietf_encrypt(content, header, nonce, key)


def parts(*items):
    return b"".join(struct.pack(">I", len(item)) + item for item in items)


def test_the_documented_format_opens():
    packet = by_the_manual(parts(zlib.compress(json.dumps({"a": 1}).encode()), b"raw", b""))
    assert FLEET.open(TO_FLEET, packet) == ({"a": 1}, [b"raw", b""])


def test_any_changed_or_missing_byte_is_refused():
    packet = DEVICE.seal(TO_FLEET, {"subject": "S1"}, [b"raw"])
    assert FLEET.open(TO_FLEET, packet) == ({"subject": "S1"}, [b"raw"])
    for at in range(len(packet)):
        for spoilt in (packet[:at], packet[:at] + bytes([packet[at] ^ 1]) + packet[at + 1 :]):
            with pytest.raises(PacketError):
                FLEET.open(TO_FLEET, spoilt)


def test_a_packet_cannot_be_reflected_or_opened_by_a_third_party():
    packet = DEVICE.seal(TO_FLEET, {})
    for opener, direction, data in (
        (DEVICE, TO_DEVICE, packet),
        (DEVICE, TO_DEVICE, packet[:5] + TO_DEVICE + packet[6:]),
        (Channel.at_fleet(ADDRESS, bytes(32), bytes(JOIN_KEY.public_key)), TO_FLEET, packet),
        (replace(DEVICE, key_pairs=[DEVICE.key_pairs[0]] * 2), TO_FLEET, packet),
        (replace(DEVICE, key_pairs=[DEVICE.key_pairs[1]] * 2), TO_FLEET, packet),
    ):
        with pytest.raises(PacketError):
            opener.open(direction, data)


def test_a_reply_opens_only_beside_its_request():
    first, second = DEVICE.seal(TO_FLEET, {}), DEVICE.seal(TO_FLEET, {})
    reply = FLEET.seal(TO_DEVICE, {"n": 1}, answering=first)
    assert DEVICE.open(TO_DEVICE, reply, answering=first).message == {"n": 1}
    with pytest.raises(PacketError):
        DEVICE.open(TO_DEVICE, reply, answering=second)


def test_a_newer_format_and_a_bomb_are_refused():
    with pytest.raises(PacketError, match="upgrade"):
        FLEET.open(TO_FLEET, by_the_manual(b"", version=2))
    with pytest.raises(PacketError, match="malformed"):
        FLEET.open(TO_FLEET, DEVICE.seal(TO_FLEET, {"text": "x" * MAX_MESSAGE_BYTES}))


@given(st.binary(max_size=60) | st.binary(max_size=20).map(lambda data: parts(zlib.compress(b"[" + data))))
def test_malformed_content_under_a_good_seal_is_refused(content):
    with pytest.raises(PacketError):
        FLEET.open(TO_FLEET, by_the_manual(content))
