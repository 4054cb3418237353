"""The three buttons."""

from collections.abc import Callable
from dataclasses import asdict

from hw.pins import Pins
from hw.settings import ButtonSettings

_BOUNCE_S = 0.02


def listen_to_buttons(pins: Pins, settings: ButtonSettings, on_press: Callable[[str], None]) -> None:
    """Calls `on_press` with "back", "next" or "select", on gpiozero's thread. Raises Fault."""

    def reporter(name: str) -> Callable[[], None]:
        return lambda: on_press(name)

    for name, number in asdict(settings).items():
        pins.switch(number, _BOUNCE_S).when_activated = reporter(name)
