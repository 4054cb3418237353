"""Every spectrometer that can be driven, by its name in the configuration. Imports no driver."""

from dataclasses import dataclass

from hw.settings import Between


@dataclass(frozen=True)
class SpectrometerModel:
    title: str
    driver: str  # a `Spectrometer` class, as `pkgutil.resolve_name` takes it
    emulator: str  # a `SpectrometerEmulator` class
    integration_ms: Between
    stores_wavelengths: bool = True


SPECTROMETERS = {
    "qepro": SpectrometerModel(
        "QE Pro", "hw.spectrometers.qepro:QEPro", "hw.emulators.qepro:QEProEmulator", Between(8, 65_000)
    ),
    "btc100": SpectrometerModel(
        "BTC100",
        "hw.spectrometers.btc100:Btc100",
        "hw.emulators.btc100:Btc100Emulator",
        Between(50, 65_000),
        stores_wavelengths=False,
    ),
}
