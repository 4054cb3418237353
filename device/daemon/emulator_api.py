"""Working an emulated device from a program: the front panel, the demo and tests all come through here."""

import base64
import io
from dataclasses import dataclass
from typing import Any

from device.acquire import Instruments
from device.daemon.control_server import Ask
from device.daemon.requests import field, read_assay
from device.screens.view import View
from models.errors import InputError
from models.records.samples import ASSAYS

COMMANDS = ("screen", "press", "scan", "inject", "choose", "options")


@dataclass(frozen=True)
class RemoteHands:
    rig: Instruments
    ask_daemon: Ask

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """Answers the emulation's commands with the screen that follows, and passes on the rest."""
        command, emulation = request["command"], self.rig.emulation
        if command not in COMMANDS:
            return self.ask_daemon(request)
        if emulation is None:
            raise InputError(f"{command!r} needs a daemon that runs with --emulate")
        if command == "options":
            return {
                "faults": emulation.faults,
                "samples": {assay: emulation.samples(assay) for assay in ASSAYS},
            }
        if command == "press":
            emulation.press(field(request, "button", str))
        elif command == "scan":
            emulation.scan(field(request, "text", str))
        elif command == "inject":
            emulation.inject(field(request, "fault", str))
        elif command == "choose":
            emulation.choose(read_assay(request), field(request, "index", int))
        shown = self.ask_daemon({"command": "view"})  # queued behind the press, so it shows what that did
        view: View | None = shown.pop("view")
        shown |= {"text": view.text() if view else [], "keys": view.keys._asdict() if view else {}}
        image = emulation.screen()
        if image is not None and request.get("png_unless_frame", shown["frame"]) != shown["frame"]:
            buffer = io.BytesIO()
            image.save(buffer, "PNG")
            shown["png"] = base64.b64encode(buffer.getvalue()).decode()
        return shown
