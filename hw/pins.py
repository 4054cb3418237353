"""GPIO pins, each claimed on first use and kept until `close`."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpiozero import DigitalInputDevice, DigitalOutputDevice

from hw.faults import Fault
from hw.gpio_chip import header_chip


def open_lgpio(folder: Path) -> Any:
    """Named outright: left to choose, gpiozero would take mock pins from the environment."""
    os.environ.setdefault("LG_WD", str(folder))  # lgpio fails on import unless it can make a pipe there
    from gpiozero.pins.lgpio import LGPIOFactory

    return LGPIOFactory(chip=header_chip())


class Pins:
    def __init__(self, open_factory: Callable[[], Any]) -> None:
        self._open_factory = open_factory
        self._factory: Any = None
        self._devices: dict[int, Any] = {}
        self._lock = threading.Lock()

    def switch(self, number: int, bounce_s: float | None = None) -> Any:
        """An input that is active while shorted to ground, so that a broken wire reads as open."""
        return self._claim(DigitalInputDevice, number, pull_up=True, bounce_time=bounce_s)

    def output(self, number: int) -> Any:
        """An output that starts low."""
        return self._claim(DigitalOutputDevice, number, initial_value=False)

    def close(self) -> None:
        with self._lock:
            while self._devices:
                self._devices.popitem()[1].close()
            if self._factory:
                self._factory.close()
                self._factory = None

    def _claim(self, kind: Any, number: int, **options: Any) -> Any:
        with self._lock:
            if number not in self._devices:
                try:
                    self._factory = self._factory or self._open_factory()
                    self._devices[number] = kind(number, pin_factory=self._factory, **options)
                except Exception as error:  # lgpio's errors share no base with gpiozero's
                    raise Fault("gpio", f"GPIO {number} cannot be used ({error})") from error
            return self._devices[number]
