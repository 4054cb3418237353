"""The emulated front panel: luma's dummy display, gpiozero's mock pins and a scanner's key events."""

import time
from typing import Any

from gpiozero.pins.mock import MockFactory
from luma.core.device import dummy
from PIL import Image

from hw import scanner
from hw.emulators.beam import Beam
from hw.pins import Pins
from hw.settings import LaserSettings

_KEYS = {character: keys for keys, character in reversed(scanner.CHARACTERS.items())}


class Screen:
    """A luma dummy device behind a bus that can fail."""

    def __init__(self, size: tuple[int, int], mode: str) -> None:
        self._dummy = dummy(*size, mode=mode)
        self.fails_once = False

    @property
    def image(self) -> Image.Image | None:
        image: Image.Image | None = self._dummy.image
        return image

    def display(self, image: Image.Image) -> None:
        if self.fails_once:
            self.fails_once = False
            raise OSError(121, "Remote I/O error")
        self._dummy.display(image)

    def cleanup(self) -> None:
        """The last frame stays, to be looked at."""


def open_mock_pins() -> Any:
    factory = MockFactory()
    # gpiozero shares these by class.
    factory.pins, factory._reservations = {}, type(factory._reservations)(list)
    return factory


class GpioLaserEmulator:
    """Lights the beam while a mock pin is high."""

    port = ""

    def __init__(self, beam: Beam, settings: LaserSettings, pins: Pins) -> None:
        pin = pins.output(settings.pin).pin
        write = pin._set_state

        def reporting(state: bool) -> None:
            write(state)
            beam.record("high" if state else "low", float(state))

        pin._set_state = reporting

    def set_fault(self, fault: str | None) -> None:
        """A pin has none."""

    def close(self) -> None: ...


def key_events(text: str) -> bytes:
    """What a scanner sends for this code. A character that it cannot type becomes an unknown key."""
    strokes = []
    for held in [*(_KEYS.get(character, (0,)) for character in text), (scanner.ENTER,)]:
        strokes += [(key, scanner.PRESSED) for key in held] + [(key, scanner.RELEASED) for key in held[::-1]]
    now = int(time.time())
    return b"".join(scanner.EVENT.pack(now, 0, scanner.KEY_EVENT, key, value) for key, value in strokes)
