"""Working an emulated device from a program: the front panel, the demo and tests all come through here."""

import io
from dataclasses import dataclass

from msgspec.structs import replace

from device.acquire import Instruments
from device.daemon.control_server import Ask
from device.replies import EmulatorOptions, Screen
from device.requests import (
    AnyRequest,
    ChooseSample,
    EmulatorRequest,
    GetOptions,
    GetScreen,
    InjectFault,
    Press,
    Scan,
)
from models.assays.table import ASSAYS
from models.errors import InputError
from models.records.message import Message


@dataclass(frozen=True)
class EmulatorApi:
    rig: Instruments
    ask_daemon: Ask

    def ask(self, request: AnyRequest) -> Message:
        """Answers the emulator's requests with the screen that follows, and passes on the rest."""
        if not isinstance(request, EmulatorRequest):
            return self.ask_daemon(request)
        emulation = self.rig.emulation
        if emulation is None:
            if type(request) is GetScreen:  # only to read
                return self.ask_daemon(request)
            raise InputError("that request needs a daemon that runs with --emulate")
        match request:
            case GetOptions():
                samples = {assay: emulation.samples(assay) for assay in ASSAYS}
                return EmulatorOptions(faults=emulation.faults, samples=samples)
            case Press():
                emulation.press(request.button)
            case Scan():
                emulation.scan(request.text)
            case InjectFault():
                emulation.inject(request.fault)
            case ChooseSample():
                emulation.choose(request.assay, request.index)
        screen = self.ask_daemon(request)  # queued behind the press, so it shows what that did
        assert isinstance(screen, Screen)
        image = emulation.screen()
        if image is None or request.png_unless_frame in (None, screen.frame):
            return screen
        buffer = io.BytesIO()
        image.save(buffer, "PNG")
        return replace(screen, png=buffer.getvalue())
