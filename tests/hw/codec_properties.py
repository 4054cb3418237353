"""What must hold for any bytes on a serial line. The property tests and the fuzzer both check it."""

import math

from hw import scanner
from hw.faults import FAULTS, Fault
from hw.lasers import cobolt
from hw.spectrometers import btc100_ascii, obp


def check_obp(received):
    if found := obp.decode(received):
        message, end = found
        assert obp.EMPTY_FRAME_BYTES <= end <= len(received)
        assert obp.decode(obp.encode(message))[0] == message
        assert obp.decode(received[:end]) == found


def check_btc100(received):
    counts = btc100_ascii.decode_scan(btc100_ascii.after_acknowledgement(received, "S") or received)
    if counts is not None:
        assert len(counts) == 2048
        assert 0 <= min(counts) <= max(counts) <= 65535
        assert btc100_ascii.encode_scan(counts) in received


def check_cobolt(received):
    if (reply := cobolt.decode_reply(received)) is not None:
        assert math.isfinite(cobolt.decode_number(reply))


def check_scanner(received):
    whole_events = received[: len(received) - len(received) % scanner.EVENT.size]
    for code in scanner.KeyDecoder().feed(whole_events):
        assert code.replace("\x1d", "").isprintable()
        assert 0 < len(code) <= scanner.MAX_CHARACTERS


def check_all(received):
    """Each codec gives a value, asks for more, or raises a coded fault."""
    for check in (check_obp, check_btc100, check_cobolt, check_scanner):
        try:
            check(received)
        except Fault as fault:
            assert fault.code in FAULTS
