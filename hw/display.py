"""The screen, through luma. A failed bus is a Fault, and is opened again for the next frame."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PIL import Image

from hw.faults import Fault
from hw.settings import DisplaySettings

_SPI_HZ = 40_000_000
_OLEDS = ("ssd1306", "sh1106")


def open_panel(settings: DisplaySettings) -> Any:
    from luma.core.interface.serial import i2c, spi

    turns = settings.rotation // 90
    if settings.model == "st7789":
        from luma.lcd.device import st7789

        bus = spi(bus_speed_hz=_SPI_HZ, gpio_DC=settings.dc_pin, gpio_RST=settings.reset_pin)
        return st7789(bus, rotate=turns, gpio_LIGHT=settings.backlight_pin)
    import luma.oled.device

    return getattr(luma.oled.device, settings.model)(i2c(address=settings.i2c_address), rotate=turns)


class Display:
    def __init__(
        self, settings: DisplaySettings, opener: Callable[[DisplaySettings], Any] = open_panel
    ) -> None:
        self.size, self.mode = ((128, 64), "1") if settings.model in _OLEDS else ((240, 240), "RGB")
        self._settings, self._opener = settings, opener
        self._panel: Any = None

    def show(self, image: Image.Image) -> None:
        """Raises Fault."""
        if self._settings.model == "none":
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
