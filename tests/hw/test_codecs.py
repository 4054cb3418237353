import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hw.emulators.panel import key_events
from hw.faults import Fault
from hw.lasers import cobolt
from hw.spectrometers import btc100_ascii, obp
from tests.hw.codec_properties import check_all

# The frames printed in Ocean's QE Pro data sheet; the third is its template, filled in with 100,000 µs.
SPECTRUM_REQUEST = bytes.fromhex(
    "c1c00011000000002809100000000000 00000000000000000000000000000000"
    "00000000000000001400000000000000 000000000000000000000000c5c4c3c2"
)
SPECTRUM_REPLY_HEADER = bytes.fromhex(
    "c1c00011010000002809100000000000 00000000000000000000000000000000 000000000000000084100000"
)
SET_INTEGRATION = bytes.fromhex(
    "c1c00011000000001000110000000000 0000000000000004a086010000000000"
    "00000000000000001400000000000000 000000000000000000000000c5c4c3c2"
)

u16, u32 = st.integers(0, 0xFFFF), st.integers(0, 0xFFFFFFFF)
messages = st.builds(obp.Message, u32, st.binary(max_size=80), u16, u16, u32, st.booleans())
scans = st.lists(u16, min_size=1, max_size=8).map(lambda counts: (counts * 2048)[:2048])
traffic = st.one_of(
    messages.map(obp.encode),
    scans.map(lambda counts: b"S\r\nACK\r\n" + btc100_ascii.encode_scan(counts)),
    st.sampled_from([b"OK\r\n", b"0.0500\r", b"nan\r", b"1e999\r", key_events("Ab-07")]),
)


def test_obp_requests_match_the_data_sheet():
    assert obp.encode(obp.Message(obp.Kind.SPECTRUM)) == SPECTRUM_REQUEST
    assert (
        obp.encode(obp.Message(obp.Kind.SET_INTEGRATION, (100_000).to_bytes(4, "little"))) == SET_INTEGRATION
    )


def test_obp_spectrum_reply_matches_the_data_sheet():
    payload = bytes(range(16)) * 263
    frame = SPECTRUM_REPLY_HEADER + payload + bytes(16) + bytes.fromhex("c5c4c3c2")
    message = obp.Message(0x00100928, payload, obp.Flag.RESPONSE)
    assert obp.decode(frame) == (message, 4272)
    assert obp.encode(message) == frame


def test_obp_short_data_may_come_in_the_payload():
    frame = SPECTRUM_REQUEST[:40] + (22).to_bytes(4, "little") + b"hi" + SPECTRUM_REQUEST[44:]
    assert obp.decode(frame)[0].data == b"hi"


def test_obp_checksum_is_the_md5_of_header_and_payload():
    frame = obp.encode(obp.Message(1, bytes(40), checksummed=True))
    assert (frame[22], frame[84:100]) == (1, hashlib.md5(frame[:84]).digest())


@given(messages, st.binary(max_size=100), st.data())
def test_obp_reads_back_after_junk_and_only_when_whole(message, junk, data):
    received = junk.replace(b"\xc1", b"") + obp.encode(message)
    assert obp.decode(received, message.tag) == (message, len(received))
    assert obp.decode(received[: data.draw(st.integers(0, len(received) - 1))], message.tag) is None


def test_obp_skips_an_old_frame_that_was_cut_short():
    reply = obp.Message(obp.Kind.ABORT, flags=3, tag=7)
    assert obp.decode(SPECTRUM_REPLY_HEADER + bytes(100) + obp.encode(reply), tag=7)[0] == reply


def test_obp_never_returns_corrupted_data():
    message = obp.Message(obp.Kind.SPECTRUM, bytes(range(40)), 3, tag=9, checksummed=True)
    for bit in range(8 * len(obp.encode(message))):
        frame = bytearray(obp.encode(message))
        frame[bit // 8] ^= 1 << bit % 8
        try:
            found = obp.decode(bytes(frame), tag=9)
        except Fault as fault:
            assert fault.code == "spectrometer_garbled"
        else:  # only the bit that announces the checksum escapes it
            assert found is None or (bit == 22 * 8 and found[0].data == message.data)


def test_btc100_matches_recorded_traffic():
    assert btc100_ascii.encode_command("a") == bytes.fromhex("61 0a")
    assert btc100_ascii.after_acknowledgement(bytes.fromhex("61 0d 0a 41 43 4b 0d 0a"), "a") == b""
    assert btc100_ascii.after_acknowledgement(bytes.fromhex("53 0d 0a 41 43 4b 0d 0a") + b"01", "S") == b"01"
    assert btc100_ascii.after_acknowledgement(b"\xfea\r\n", "a") is None
    scan = b"01234\r\n" * 2048 + b"\0"
    assert len(scan) == 14_337
    assert btc100_ascii.decode_scan(scan) == [1234] * 2048


@given(scans, st.integers(0, 14_335))
def test_btc100_reads_back_and_notices_a_lost_byte(counts, at):
    scan = btc100_ascii.encode_scan(counts)
    assert btc100_ascii.decode_scan(scan) == counts
    assert btc100_ascii.decode_scan(scan[:at]) is None
    with pytest.raises(Fault):
        btc100_ascii.decode_scan(scan[:at] + scan[at + 1 :])


def test_cobolt_replies():
    assert cobolt.decode_reply(b"\nOK\r\n") == cobolt.decode_reply(b"OK\r") == "OK"
    assert cobolt.decode_reply(b"0.05") is None
    with pytest.raises(Fault, match="Syntax error"):
        cobolt.decode_number("Syntax error: pa?")


@given(st.binary(max_size=300))
def test_any_bytes_give_a_value_or_a_coded_fault(received):
    check_all(received)


@given(traffic, st.data())
def test_damaged_traffic_gives_a_value_or_a_coded_fault(sent, data):
    start = data.draw(st.integers(0, len(sent)))
    check_all(sent[:start] + data.draw(st.binary(max_size=8)) + sent[start + data.draw(st.integers(0, 8)) :])
