"""The demo: a real daemon on emulated hardware, worked by its buttons and its control socket."""

import base64
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from device.config import load_config
from device.control import request
from device.daemon.assembly import Emulation, open_daemon
from device.errors import DeviceError
from device.screens.draw import render
from device.screens.terminal import as_braille
from device.state_folder import StateFolder
from device.store import Store
from device.store.records import recent_records
from models.demo import demo_samples
from models.records.message import Json
from models.records.samples import ASSAYS, Assay

TIMEOUT_S = 300
OPERATOR, LOT = "DEMO", "DEMO-LOT"
LOT_BARCODE = f"(17)991231(10){LOT}"


@dataclass(frozen=True)
class DemoTest:
    record: Json
    display: str = ""


def run_demo(folder: Path) -> Iterator[DemoTest]:
    """Each assay's first sample goes by the buttons, with every screen saved; the rest as `breathprint test` would."""
    config = replace(load_config(None, emulate=True), inhale_s=1, min_free_mb=0)
    with tempfile.TemporaryDirectory() as scratch:
        state = StateFolder(Path(scratch))
        with open_daemon(state, config, Emulation()) as daemon, ThreadPoolExecutor(1) as loop:
            running = loop.submit(daemon.run, lambda: None)
            try:
                operator = _Operator(state, folder)
                for assay in ASSAYS:
                    first, *others = [f"SIM-{path.stem}" for path in demo_samples(assay)]
                    record = operator.test_by_buttons(assay, first)
                    view = daemon.ask({"command": "view"})["view"]
                    yield DemoTest(record, as_braille(render(view, (128, 64), "1")))
                    for subject in others:
                        yield DemoTest(operator.test_by_command(assay, subject))
                    operator.do("press", button="select")
            finally:
                daemon.stop()
                running.result()


class _Operator:
    def __init__(self, state: StateFolder, folder: Path) -> None:
        self._state, self._folder = state, folder
        self._saved = 0

    def test_by_buttons(self, assay: Assay, subject: str) -> Json:
        select = {"command": "press", "button": "select"}
        scans = {"OPERATOR": OPERATOR, "SUBJECT": subject, "LOT": LOT_BARCODE}
        deadline, step = time.monotonic() + TIMEOUT_S, ""
        screen = self.do("screen")
        while screen["step"] != "OUTCOME":
            if screen["step"] == "NOTICE" or time.monotonic() > deadline:
                raise DeviceError(f"the demo stopped at: {' '.join(screen['text'])}", "internal_error")
            is_new, step = screen["step"] != step, screen["step"]
            if is_new and (step == "FLOW" or (step == "ASSAY" and assay != ASSAYS[0])):
                screen = self.do("press", button="next")
            if is_new:
                self._save(screen, f"{assay}-{step.lower()}")
            if step in ("INHALE", "EXHALE", "RUNNING"):
                time.sleep(0.05)
                screen = self.do("screen")
            else:
                screen = self.do("scan", text=scans[step]) if step in scans else self.do(**select)
        self._save(screen, f"{assay}-outcome")
        with Store(self._state) as store:
            return recent_records(store, 1)[0].to_json()

    def test_by_command(self, assay: Assay, subject: str) -> Json:
        record = request(self._state, "test", assay=assay, subject=subject, operator=OPERATOR, lot=LOT)
        self._save(self.do("screen"), f"{assay}-outcome")
        return record

    def do(self, command: str, **fields: Any) -> dict[str, Any]:
        return request(self._state, command, timeout_s=TIMEOUT_S, png_unless_frame=-1, **fields)

    def _save(self, screen: dict[str, Any], name: str) -> None:
        self._saved += 1
        (self._folder / f"{self._saved:02d}-{name}.png").write_bytes(base64.b64decode(screen["png"]))
