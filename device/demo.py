"""The demo: a real daemon on emulated hardware, worked by its buttons and its control socket."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from device.config import load_config
from device.control import request
from device.daemon.assembly import EmulatorSetup, open_daemon
from device.errors import DeviceError
from device.replies import Screen
from device.requests import GetScreen, Press, RunTest, Scan
from device.screens.draw import render
from device.screens.terminal import as_braille
from device.state_folder import StateFolder
from device.store import Store
from device.store.records import recent_records
from models.assays.table import ASSAYS
from models.demo import demo_samples
from models.records.assay import Assay
from models.records.stored import CurrentRecord

TIMEOUT_S = 300
OPERATOR, LOT = "DEMO", "DEMO-LOT"
LOT_BARCODE = f"(17)691231(10){LOT}"
LOOK, NEXT, SELECT = GetScreen(), Press(button="next"), Press(button="select")


@dataclass(frozen=True)
class DemoTest:
    record: CurrentRecord
    display: str = ""


def run_demo(folder: Path) -> Iterator[DemoTest]:
    """Each assay's first sample goes by the buttons, with every screen saved; the rest as `breathprint test` would."""
    config = replace(load_config(None, emulate=True), inhale_s=1, min_free_mb=0)
    with tempfile.TemporaryDirectory() as scratch:
        state = StateFolder(Path(scratch))
        with open_daemon(state, config, EmulatorSetup()) as daemon, ThreadPoolExecutor(1) as loop:
            running = loop.submit(daemon.run, lambda: None)
            try:
                operator = _Operator(state, folder)
                for assay in ASSAYS:
                    first, *others = [f"SIM-{path.stem}" for path in demo_samples(assay)]
                    record = operator.test_by_buttons(assay, first)
                    assert daemon.presenter.view
                    yield DemoTest(record, as_braille(render(daemon.presenter.view, (128, 64), "1")))
                    for subject in others:
                        yield DemoTest(operator.test_by_command(assay, subject))
                    operator.do(SELECT)
            finally:
                daemon.stop()
                running.result()


class _Operator:
    def __init__(self, state: StateFolder, folder: Path) -> None:
        self._state, self._folder = state, folder
        self._saved = 0

    def test_by_buttons(self, assay: Assay, subject: str) -> CurrentRecord:
        scans = {"OPERATOR": OPERATOR, "SUBJECT": subject, "LOT": LOT_BARCODE}
        deadline, step = time.monotonic() + TIMEOUT_S, ""
        screen = self.do(LOOK)
        while screen.step != "OUTCOME":
            if screen.step in ("NOTICE", "EXPIRED") or time.monotonic() > deadline:
                raise DeviceError(f"the demo stopped at: {' '.join(screen.text)}", "internal_error")
            is_new, step = screen.step != step, screen.step
            if is_new:
                self._save(f"{assay}-{step.lower()}")
            if step in ("INHALE", "EXHALE", "BLOW", "RUNNING"):
                time.sleep(0.05)
                screen = self.do(LOOK)
            elif step in scans:
                screen = self.do(Scan(text=scans[step]))
            else:
                screen = self.do(NEXT if _moves_on(screen, ASSAYS[assay].title) else SELECT)
        self._save(f"{assay}-outcome")
        with Store(self._state) as store:
            return recent_records(store, 1)[0]

    def test_by_command(self, assay: Assay, subject: str) -> CurrentRecord:
        record = request(self._state, RunTest(assay, OPERATOR, subject, LOT))
        self._save(f"{assay}-outcome")
        return record

    def do(self, action: GetScreen) -> Screen:
        return request(self._state, action, timeout_s=TIMEOUT_S)

    def _save(self, name: str) -> None:
        self._saved += 1
        png = self.do(GetScreen(png_unless_frame=-1)).png
        (self._folder / f"{self._saved:02d}-{name}.png").write_bytes(png or b"")


def _moves_on(screen: Screen, assay_title: str) -> bool:
    """Whether the middle button is the one to press: to enter the flow, or on the way to another assay."""
    return {
        "FLOW": True,
        "CONFIRM": assay_title not in screen.text[0],
        "CHANGE": "> Assay" not in screen.text,
        "ASSAY": f"> {assay_title}" not in screen.text,
    }.get(screen.step, False)
