"""The screen, through luma. A failed bus is a Fault, and is opened again for the next frame."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hw.faults import Fault
from hw.gpio_chip import header_chip
from hw.settings import NOT_FITTED, DisplaySettings

if TYPE_CHECKING:
    from PIL import Image

_SPI_HZ = 40_000_000
# The ST7789 needs 120 ms after a reset before it is woken; luma does not wait unless told to.
_RESET_HOLD_S, _RESET_RELEASE_S = 0.01, 0.15


def _open_lcd(settings: DisplaySettings) -> Any:
    from luma.core.interface.serial import spi
    from luma.lcd.device import st7789

    os.environ["RPI_LGPIO_CHIP"] = str(header_chip())  # luma's pins go through rpi-lgpio
    bus = spi(
        bus_speed_hz=_SPI_HZ,
        gpio_DC=settings.dc_pin,
        gpio_RST=settings.reset_pin,
        reset_hold_time=_RESET_HOLD_S,
        reset_release_time=_RESET_RELEASE_S,
    )
    return st7789(bus, rotate=settings.rotation // 90, gpio_LIGHT=settings.backlight_pin)


def _open_oled(settings: DisplaySettings) -> Any:
    from luma.core.interface.serial import i2c
    from luma.oled import device

    return getattr(device, settings.model)(i2c(address=settings.i2c_address), rotate=settings.rotation // 90)


@dataclass(frozen=True)
class DisplayModel:
    size: tuple[int, int]
    mode: str  # Pillow's
    open: Callable[[DisplaySettings], Any]
    bus: str
    bus_pins: tuple[int, ...]
    pin_settings: tuple[str, ...] = ()


_OLED = DisplayModel((128, 64), "1", _open_oled, "I²C", (2, 3))
DISPLAYS = {
    "st7789": DisplayModel(
        (240, 240), "RGB", _open_lcd, "SPI", (8, 10, 11), ("dc_pin", "reset_pin", "backlight_pin")
    ),
    "ssd1306": _OLED,
    "sh1106": _OLED,
    NOT_FITTED: DisplayModel((240, 240), "RGB", lambda _: None, "", ()),
}


class Display:
    def __init__(
        self, settings: DisplaySettings, opener: Callable[[DisplaySettings], Any] | None = None
    ) -> None:
        model = DISPLAYS[settings.model]
        self.size, self.mode = model.size, model.mode
        self._settings, self._opener = settings, opener or model.open
        self._panel: Any = None

    def show(self, image: "Image.Image") -> None:
        """Raises Fault."""
        if self._settings.model == NOT_FITTED:
            return
        try:
            self._panel = self._panel or self._opener(self._settings)
            self._panel.display(image if image.mode == self.mode else image.convert(self.mode))
        except Exception as error:  # luma, spidev, smbus2 and lgpio each raise their own
            self.close()
            raise Fault("display", str(error) or type(error).__name__) from error

    def close(self) -> None:
        panel, self._panel = self._panel, None
        if panel:
            with suppress(Exception):
                panel.cleanup()
