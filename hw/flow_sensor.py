"""A Sensirion SFM3304 flow sensor on I²C, through the maker's driver."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from hw.faults import Fault, importing

ADDRESS = 0x2E
_AIR = 0x3603  # the one gas for which it is calibrated
_STANDARD_L_MIN = 0x0148
_AVERAGE_UNTIL_READ = 0
_STOP_S, _WARM_UP_S = 0.001, 0.05


def open_i2c(device: str) -> Any:
    from sensirion_i2c_driver import LinuxI2cTransceiver

    return LinuxI2cTransceiver(device)


class FlowSensor:
    """Measures from the moment that it is made. Each method raises Fault."""

    def __init__(self, open_bus: Callable[[], Any]) -> None:
        with importing("sensirion"):
            from sensirion_driver_adapters.i2c_adapter.i2c_channel import I2cChannel
            from sensirion_i2c_driver import CrcCalculator, I2cConnection
            from sensirion_i2c_sfm3304.device import Sfm3304Device
        with _coded():
            self._bus = open_bus()
        try:
            with _coded():
                channel = I2cChannel(I2cConnection(self._bus), ADDRESS, CrcCalculator(8, 0x31, 0xFF, 0))
                self._sensor = Sfm3304Device(channel)
                self._start()
        except Fault:
            self._bus.close()
            raise

    def read_l_min(self) -> float:
        """The mean since the last reading, in standard litres a minute. Its sign gives the direction."""
        with _coded():
            return float(self._sensor.read_measurement_flow_raw() - self._offset) / self._scale

    def close(self) -> None:
        with _coded(), closing(self._bus):
            self._sensor.stop_continuous_measurement()

    def _start(self) -> None:
        self._sensor.stop_continuous_measurement()  # a killed process may have left it measuring, and deaf
        time.sleep(_STOP_S)
        scale, self._offset, unit = self._sensor.read_scale_offset_unit(_AIR)
        if int(unit) != _STANDARD_L_MIN or scale <= 0:
            raise Fault("flow_sensor", "it does not measure in standard litres a minute")
        self._scale = float(scale)
        self._sensor.configure_averaging(_AVERAGE_UNTIL_READ)
        self._sensor.start_continuous_measurement()
        time.sleep(_WARM_UP_S)
        self.read_l_min()


@contextmanager
def _coded() -> Iterator[None]:
    try:
        yield
    except OSError as error:  # the maker's errors are among these
        raise Fault("flow_sensor", str(error).rstrip(".")) from error
