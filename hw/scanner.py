"""A barcode scanner that acts as a US keyboard, read from its Linux input device."""

import errno
import fcntl
import os
import select
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from hw.faults import Fault

EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, key, value
KEY_EVENT, PRESSED, RELEASED = 1, 1, 0
ENTER, CONTROL, SHIFT = 28, 29, 42
MAX_CHARACTERS = 256
_ENDS = {ENTER, 15, 96}  # Tab and the keypad's Enter are common suffixes too
_MODIFIERS = {SHIFT: SHIFT, 54: SHIFT, CONTROL: CONTROL, 97: CONTROL}  # left and right
_ROWS = {
    2: ("1234567890-=", "!@#$%^&*()_+"),
    16: ("qwertyuiop[]", "QWERTYUIOP{}"),
    30: ("asdfghjkl;'`", 'ASDFGHJKL:"~'),
    43: ("\\zxcvbnm,./", "|ZXCVBNM<>?"),
    57: (" ", " "),
    71: ("789-456+1230.", "789-456+1230."),
}
# By the keys that are down: any modifier, then the key itself.
CHARACTERS: dict[tuple[int, ...], str] = {
    (*modifier, first + offset): character
    for first, row in _ROWS.items()
    for modifier, characters in zip([(), (SHIFT,)], row, strict=True)
    for offset, character in enumerate(characters)
}
CHARACTERS[CONTROL, 27] = "\x1d"  # Ctrl+] is the separator between the fields of a GS1 barcode
_PAUSE_S = 1.0  # a scanner types a whole code in far less
_REPLUG_S = 2.0
_EVIOCGRAB = 0x40044590


class KeyDecoder:
    """Turns input events into codes. A code with a key that cannot be read is dropped, never shortened."""

    def __init__(self) -> None:
        self._typed: list[str | None] = []
        self._held: set[int] = set()
        self._last_s = 0.0

    def feed(self, events: bytes) -> Iterator[str]:
        for seconds, microseconds, kind, key, value in EVENT.iter_unpack(events):
            if kind == KEY_EVENT and key in _MODIFIERS:
                (self._held.discard if value == RELEASED else self._held.add)(_MODIFIERS[key])
            elif kind == KEY_EVENT and value == PRESSED:
                yield from self._press(key, seconds + microseconds / 1e6)

    def _press(self, key: int, time_s: float) -> Iterator[str]:
        if abs(time_s - self._last_s) > _PAUSE_S:
            self._typed = []  # the start of an interrupted scan must not prefix the next subject's code
        self._last_s = time_s
        if key in _ENDS:
            typed, self._typed = self._typed, []
            if 0 < len(typed) <= MAX_CHARACTERS and all(typed):
                yield "".join(filter(None, typed))
        elif len(self._typed) <= MAX_CHARACTERS:
            self._typed.append(CHARACTERS.get((*self._held, key)))


def open_scanner(device: str) -> int:
    """A descriptor, grabbed so that scans reach no console. Raises Fault."""
    try:
        descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise Fault("scanner", f"{device}: {error.strerror}") from error
    try:
        fcntl.ioctl(descriptor, _EVIOCGRAB, 1)
    except OSError as error:
        if error.errno == errno.EBUSY:
            os.close(descriptor)
            raise Fault("scanner", f"another program has grabbed {device}") from error
    return descriptor


class Scanner:
    """Calls `on_scan` from a thread of its own. The scanner may be plugged in, or replugged, at any time."""

    def __init__(self, device: str, on_scan: Callable[[str], None]) -> None:
        self._device, self._on_scan = device, on_scan
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._run, name="scanner", daemon=True)
        self._thread.start()

    def close(self) -> None:
        os.close(self._stop)
        self._thread.join()
        os.close(self._stopped)

    def _run(self) -> None:
        while True:
            with suppress(Fault, OSError):
                self._read(open_scanner(self._device))
            if select.select([self._stopped], [], [], _REPLUG_S)[0]:
                return

    def _read(self, descriptor: int) -> None:
        decoder = KeyDecoder()
        try:
            while self._stopped not in select.select([descriptor, self._stopped], [], [])[0]:
                events = os.read(descriptor, 64 * EVENT.size)
                if not events or len(events) % EVENT.size:
                    return
                for code in decoder.feed(events):
                    self._on_scan(code)
        finally:
            os.close(descriptor)
