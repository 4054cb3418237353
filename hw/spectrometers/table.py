"""Every spectrometer that can be driven, by its name in the configuration. Imports no driver."""

from dataclasses import dataclass

from hw.settings import Between


@dataclass(frozen=True)
class SpectrometerModel:
    title: str
    driver: str  # makes a `Spectrometer` from its settings; named as `pkgutil.resolve_name` takes it
    emulator: str  # a `SpectrometerEmulator` class
    integration_ms: Between  # a USB instrument may report narrower limits
    stores_wavelengths: bool = True
    usb_vendors: tuple[int, ...] = ()  # none: it is on the serial port `spectrometer.port`
    built_in_laser: str | None = None  # a key of LASERS


SPECTROMETERS = {
    "qepro": SpectrometerModel(
        "QE Pro",
        "hw.spectrometers.qepro:open_on_serial_port",
        "hw.emulators.qepro:QEProEmulator",
        Between(8, 65_000),
    ),
    "btc100": SpectrometerModel(
        "BTC100",
        "hw.spectrometers.btc100:Btc100",
        "hw.emulators.btc100:Btc100Emulator",
        Between(50, 65_000),
        stores_wavelengths=False,
    ),
    "wasatch": SpectrometerModel(
        "Wasatch spectrometer",
        "hw.spectrometers.wasatch:Wasatch",
        "hw.emulators.wasatch:WasatchXsEmulator",
        Between(8, 60_000),
        usb_vendors=(0x24AA,),
        built_in_laser="wasatch",
    ),
    "ocean": SpectrometerModel(
        "USB Ocean spectrometer",
        "hw.spectrometers.ocean:open_ocean",
        "hw.emulators.hdx:HdxEmulator",
        Between(8, 65_000),
        usb_vendors=(0x2457, 0x0999),
    ),
}
