"""Probing the hardware, without laser light."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import cast

from PIL import Image, ImageDraw

from device.acquire import Instruments
from device.doctor.check import Finding
from hw.faults import Fault
from hw.scanner import open_scanner
from models.records.samples import Photo

_AS_SERVICE = "Run this as the service does: `sudo -u breathprint breathprint doctor`."
# A technician can do more than the operator's next step, which stands in for any code not listed.
_FIXES = {
    "spectrometer_missing": f"Plug it in, or set spectrometer.port. Serial ports here: {{ports}}. {_AS_SERVICE}",
    "spectrometer_timeout": "Check its power, its RS-232 adapter and spectrometer.model. Allow 10 s to start.",
    "laser_missing": "Keep the lid shut. Check its power, or set laser.port. Serial ports here: {ports}.",
    "port_busy": "Find the other program with `sudo fuser -v` on the port, and stop it.",
    "camera_error": "Install picamera2 from apt (python3-picamera2), and keep the system's numpy.",
    "camera_missing": 'Shut down and reseat the ribbon cable, or set camera.model = "none".',
    "gpio": f"Install python3-lgpio, and stop any other program that uses the pin. {_AS_SERVICE}",
    "display": "Check display.model and the connector. Enable SPI or I²C with raspi-config, then reboot.",
    "scanner": "Plug it in, and set scanner.device to its name in /dev/input/by-id.",
}


def check_parts(rig: Instruments) -> Iterator[Finding]:
    probes: dict[str, Callable[[Instruments], Finding]] = {}
    if "spectrum" in rig.config.assays:
        probes |= {"laser": _laser, "lid": _lid, "spectrometer": _spectrometer}
    if "filter" in rig.config.assays:
        probes["camera"] = _camera
    if rig.config.display.model != "none":
        probes["display"] = _display
    probes["buttons"] = _buttons
    if rig.config.scanner.device and not rig.simulated:
        probes["scanner"] = _scanner
    for part, probe in probes.items():
        try:
            yield probe(rig)
        except Fault as fault:
            ports = ", ".join(map(str, sorted(Path("/dev/serial/by-id").glob("*")))) or "none"
            fix = _FIXES.get(fault.code, fault.next_step).format(ports=ports)
            yield Finding(part, "fault", f"{fault.code}: {fault.detail or fault.title}", fix)


def _laser(rig: Instruments) -> Finding:
    rig.laser.off()
    is_cobolt = rig.config.laser.model == "cobolt"
    return Finding("laser", "ok", "answers, and is off" if is_cobolt else "its enable pin is held low")


def _lid(rig: Instruments) -> Finding:
    if rig.laser.lid_is_closed():
        return Finding("lid", "ok", "closed")
    fix = f"Close it. If it is closed, check the switch between GPIO {rig.config.laser.lid_pin} and ground."
    return Finding("lid", "warning", "open", fix)


def _spectrometer(rig: Instruments) -> Finding:
    found, settings = rig.probe_spectrometer(), rig.config.spectrometer
    seen = f"{found.model} {found.serial}".strip() + f", {found.scan_s:.2f} s an acquisition"
    light_s = settings.acquisitions * found.scan_s + settings.margin_s + 1
    if light_s > rig.config.laser.max_exposure_s:
        fix = "Lower spectrometer.integration_ms or acquisitions, or raise laser.max_exposure_s."
        return Finding("spectrometer", "fault", f"{seen}: a test needs {light_s:.0f} s of light", fix)
    if found.wavelength_nm.max() < rig.config.laser.wavelength_nm:
        fix = "Check laser.wavelength_nm and spectrometer.wavelength_nm."
        return Finding("spectrometer", "fault", f"{seen}: it sees no wavelength above the laser's", fix)
    return Finding("spectrometer", "ok", seen)


def _camera(rig: Instruments) -> Finding:
    capture = rig.capture("filter")
    pixels = cast(Photo, capture.sample).pixels
    seen = f"{capture.details['instrument']['model']}, {pixels.shape[1]}×{pixels.shape[0]}"
    if (pixels > 60).mean() < 0.01:
        fix = (
            f"Put a filter in the holder. If one is in, check the lamp on GPIO {rig.config.camera.lamp_pin}."
        )
        return Finding("camera", "warning", f"{seen}, but the photo is dark", fix)
    return Finding("camera", "ok", f"{seen}, exposure locked at {capture.details['exposure_us']} µs")


def _display(rig: Instruments) -> Finding:
    pattern = Image.new(rig.display.mode, rig.display.size)
    pen = ImageDraw.Draw(pattern)
    pen.rectangle((0, 0, pattern.width - 1, pattern.height - 1), outline="white")
    pen.text((8, 8), "Display test", fill="white")
    rig.display.show(pattern)
    return Finding("display", "ok", f"{rig.config.display.model} took a frame")


def _buttons(rig: Instruments) -> Finding:
    held = [name for name, number in asdict(rig.config.buttons).items() if rig.pins.switch(number).is_active]
    if held:
        fix = "Each button must short its pin to ground only while it is pressed."
        return Finding("buttons", "fault", f"held down: {', '.join(held)}", fix)
    return Finding("buttons", "ok", "all three are released")


def _scanner(rig: Instruments) -> Finding:
    os.close(open_scanner(rig.config.scanner.device))
    return Finding("scanner", "ok", rig.config.scanner.device)
