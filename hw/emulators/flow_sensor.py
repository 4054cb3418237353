"""An I²C bus with an SFM3304 on it, in the form that Sensirion's driver takes. A subject breathes through it."""

import math
import struct
import time

_ADDRESS = 0x2E
_SCALE, _STANDARD_L_MIN = 120, 0x0148
_START, _STOP, _AVERAGING, _READ_SCALE = 0x3603, 0x3FF9, 0x366A, 0x3661
_OK, _NACK = 0, 2
_FIRST_READING_S = 0.004
_PAUSE_S, _RAMP_S = 0.2, 0.1


class FlowSensorBus:
    """The breath begins just after the sensor starts, and holds `flow_l_min` for `seconds`."""

    API_VERSION = 1
    channel_count = None

    def __init__(self, flow_l_min: float, seconds: float, fault: str | None = None) -> None:
        self._flow_l_min, self._seconds, self._fault = flow_l_min, seconds, fault
        self._started: float | None = time.monotonic()  # as a killed process would leave it

    def transceive(
        self,
        slave_address: int,
        tx_data: bytes | None,
        rx_length: int | None,
        read_delay: float,
        timeout: float,
    ) -> tuple[int, OSError | None, bytes]:
        is_there = slave_address == _ADDRESS and self._fault != "no_flow_sensor"
        words = (self._obey(tx_data) if tx_data else self._measure()) if is_there else None
        if words is None:
            return _NACK, OSError(121, "Remote I/O error"), b""
        time.sleep(read_delay)
        pairs = [struct.pack(">H", word & 0xFFFF) for word in words]
        return _OK, None, b"".join(pair + bytes([_crc(pair)]) for pair in pairs)[: rx_length or 0]

    def close(self) -> None: ...

    def _obey(self, data: bytes) -> tuple[int, ...] | None:
        command = int.from_bytes(data[:2], "big")
        if command == _STOP:
            self._started = None
            return ()
        if self._started is not None or (len(data) > 2 and data[4] != _crc(data[2:4])):
            return None  # while it measures, it accepts no other command
        if command == _START:
            self._started = time.monotonic()
        return {_START: (), _AVERAGING: (), _READ_SCALE: (_SCALE, 0, _STANDARD_L_MIN)}.get(command)

    def _measure(self) -> tuple[int, ...] | None:
        if self._started is None or (elapsed_s := time.monotonic() - self._started) < _FIRST_READING_S:
            return None
        breath_s = elapsed_s - _PAUSE_S
        if self._fault == "flow_unplug" and breath_s > self._seconds / 2:
            return None
        seconds = self._seconds * (0.5 if self._fault == "short_breath" else 1) + _RAMP_S
        shape = max(min(breath_s / _RAMP_S, (seconds - breath_s) / _RAMP_S, 1), 0)
        wobble = (0.6 if self._fault == "unsteady_breath" else 0.02) * math.sin(4 * math.pi * breath_s)
        flow_l_min = self._flow_l_min * shape * (1 + wobble) * (0.5 if self._fault == "weak_breath" else 1)
        return (round(_SCALE * min(flow_l_min, 250)), 200 * 30, 0)  # flow, temperature, status


def _crc(pair: bytes) -> int:
    crc = 0xFF
    for byte in pair:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0x31 if crc & 0x80 else 0)) & 0xFF
    return crc
