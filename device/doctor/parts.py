"""Probing the hardware, without laser light."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import cast

from PIL import Image, ImageDraw

from device.acquire import Instruments
from device.acquire.spectrum import time_limit_s
from device.doctor.check import Check
from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.scanner import open_scanner
from hw.settings import NOT_FITTED
from models.records.quality import Instrument
from models.records.samples import Photo

_AS_SERVICE = "Run this as the service does: `sudo -u breathprint breathprint doctor`."
# A technician can do more than the operator's next step, which stands in for any code not listed.
_FIXES = {
    "spectrometer_missing": f"Plug it in, or set spectrometer.port. Serial ports: {{ports}}. {_AS_SERVICE}",
    "spectrometer_timeout": "Check its power, its cable and spectrometer.model. Allow 10 s to start.",
    "laser_missing": "Keep the lid shut. Check its power and cable, or set laser.port. Serial ports: {ports}.",
    "spectrometer_error": "Check the [spectrometer] settings and laser.wavelength_nm, or replug it.",
    "laser_power": "Set laser.power_mw to a power that this laser can give.",
    "lid_open": "The lid is shut, so check the laser's key and the wires to its interlock.",
    "port_busy": "Find the other program with `sudo fuser -v` on the port, and stop it.",
    "camera_error": "Install picamera2 from apt (python3-picamera2), and keep the system's numpy.",
    "camera_missing": 'Shut down and reseat the ribbon cable, or set camera.model = "none".',
    "gpio": f"Check that this is a Raspberry Pi with python3-lgpio, and that the pin is free. {_AS_SERVICE}",
    "driver_missing": "Install what is named. docs/hardware.md lists each instrument's packages.",
    "flow_sensor": "Check its cable and flow_sensor.device. Enable I²C with raspi-config, then reboot.",
    "display": "Check display.model and the connector. Enable SPI or I²C with raspi-config, then reboot.",
    "scanner": "Plug it in, and set scanner.device to its name in /dev/input/by-id.",
}


def check_parts(rig: Instruments) -> Iterator[Check]:
    config = rig.config
    has_spectrometer = config.spectrometer.model != NOT_FITTED
    probes = [
        ("laser", _laser, has_spectrometer),
        ("lid", _lid, has_spectrometer),
        ("spectrometer", _spectrometer, has_spectrometer),
        ("camera", _camera, config.camera.model != NOT_FITTED),
        ("flow sensor", _flow_sensor, config.has_flow_sensor),
        ("display", _display, config.display.model != NOT_FITTED),
        ("buttons", _buttons, True),
        ("scanner", _scanner, bool(config.scanner.device) and not rig.simulated),
    ]
    for part, probe, is_fitted in probes:
        try:
            if is_fitted:
                yield probe(rig)
        except Fault as fault:
            ports = ", ".join(map(str, sorted(Path("/dev/serial/by-id").glob("*")))) or "none"
            fix = _FIXES.get(fault.code, fault.next_step).format(ports=ports)
            yield Check(part, "fault", f"{fault.code}: {fault.detail or fault.title}", fix)


def _laser(rig: Instruments) -> Check:
    rig.laser.off()
    rig.laser.probe()
    uses_pin = LASERS[rig.config.fitted_laser.model].uses_pin
    return Check("laser", "ok", "its enable pin is held low" if uses_pin else "answers, and is off")


def _lid(rig: Instruments) -> Check:
    if rig.laser.lid_is_closed():
        return Check("lid", "ok", "closed")
    fix = f"Close it. If it is closed, check the switch between GPIO {rig.config.laser.lid_pin} and ground."
    return Check("lid", "warning", "open", fix)


def _spectrometer(rig: Instruments) -> Check:
    (found, dark), settings = rig.spectrometer.probe(with_dark_frame=True), rig.config.spectrometer
    seen = " ".join(filter(None, (settings.model, found.product, found.serial)))
    seen += f", {found.scan_s:.2f} s an acquisition"
    light_s = time_limit_s(settings.acquisitions, settings, found)
    if light_s > rig.config.laser.max_exposure_s:
        fix = "Lower spectrometer.integration_ms or acquisitions, or raise laser.max_exposure_s."
        return Check("spectrometer", "fault", f"{seen}: a test needs {light_s:.0f} s of light", fix)
    if dark and dark.saturated.any():
        fix = "Close the lid and stop stray light, or lower spectrometer.integration_ms."
        return Check("spectrometer", "warning", f"{seen}: it is saturated with the laser off", fix)
    return Check("spectrometer", "ok", seen)


def _flow_sensor(rig: Instruments) -> Check:
    return Check("flow sensor", "ok", f"it reads {rig.flow_meter.probe():.1f} L/min")


def _camera(rig: Instruments) -> Check:
    capture = rig.capture("filter")
    pixels = cast(Photo, capture.sample).pixels
    seen = f"{cast(Instrument, capture.details.instrument).model}, {pixels.shape[1]}×{pixels.shape[0]}"
    if (pixels > 60).mean() < 0.01:
        fix = (
            f"Put a filter in the holder. If one is in, check the lamp on GPIO {rig.config.camera.lamp_pin}."
        )
        return Check("camera", "warning", f"{seen}, but the photo is dark", fix)
    return Check("camera", "ok", f"{seen}, exposure locked at {capture.details.exposure_us} µs")


def _display(rig: Instruments) -> Check:
    pattern = Image.new(rig.display.mode, rig.display.size)
    pen = ImageDraw.Draw(pattern)
    pen.rectangle((0, 0, pattern.width - 1, pattern.height - 1), outline="white")
    pen.text((8, 8), "Display test", fill="white")
    rig.display.show(pattern)
    return Check("display", "ok", f"{rig.config.display.model} took a frame")


def _buttons(rig: Instruments) -> Check:
    held = [name for name, number in asdict(rig.config.buttons).items() if rig.pins.switch(number).is_active]
    if held:
        fix = "Each button must short its pin to ground only while it is pressed."
        return Check("buttons", "fault", f"held down: {', '.join(held)}", fix)
    return Check("buttons", "ok", "all three are released")


def _scanner(rig: Instruments) -> Check:
    os.close(open_scanner(rig.config.scanner.device))
    return Check("scanner", "ok", rig.config.scanner.device)
