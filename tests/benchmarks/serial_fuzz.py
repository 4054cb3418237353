"""Coverage-guided fuzzing of the serial codecs and the scanner's decoder. Needs `pip install atheris`."""

import sys
import tempfile
from pathlib import Path

STUDY = True
SECONDS = 180


def main():
    import atheris

    with atheris.instrument_imports(include=["hw"]):
        from hw.emulators.panel import key_events
        from hw.spectrometers import btc100_ascii, obp
        from tests.hw.codec_properties import check_all

    seeds = [
        obp.encode(obp.Message(obp.Kind.BUFFERED, b"\1\0\0\0", 3, tag=5)),
        obp.encode(obp.Message(obp.Kind.SPECTRUM, bytes(range(64)), 3, checksummed=True)),
        btc100_ascii.acknowledgement("S") + btc100_ascii.encode_scan(range(2048)),
        b"0.0500\r\n",
        key_events("Ab-07"),
    ]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, f"-max_total_time={SECONDS}", "-max_len=16000"], check_all)
        atheris.Fuzz()
