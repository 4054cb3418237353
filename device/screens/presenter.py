"""Puts views on the display, and outlives a display that fails."""

import logging
from dataclasses import replace

import numpy as np

from device.acquire import Instruments
from device.errors import DeviceError
from device.screens.draw import Page
from device.screens.view import NO_KEYS, View
from device.state_folder import StateFolder
from device.store.samples import read_sample
from hw.faults import Fault
from models.records.raw_sample import decode_sample
from models.records.samples import Spectrum
from models.records.stored import CurrentRecord

TRACE_POINTS = 220

log = logging.getLogger(__name__)


class Presenter:
    def __init__(self, rig: Instruments, state: StateFolder) -> None:
        self._display, self._state = rig.display, state
        self.view: View | None = None  # what the display holds; None after a failure
        self.keys, self.pages = NO_KEYS, 1  # as drawn
        self.frames = 0
        self.failing = False

    def show(self, view: View, shown: object = None) -> None:
        view = self._illustrate(view, shown) if isinstance(shown, CurrentRecord) else view
        if view == self.view:
            return
        page = Page(view, self._display.size, self._display.mode)
        self.keys, self.pages = page.keys, page.pages
        try:
            self._display.show(page.image)
        except Fault as fault:
            if not self.failing:
                log.warning("%s", fault)
            self.view, self.failing = None, True
        else:
            self.view, self.failing = view, False
            self.frames += 1

    def _illustrate(self, view: View, record: CurrentRecord) -> View:
        if record.explanation and (dimensions := record.explanation.dimensions):
            return replace(view, tiles=tuple(map(tuple, dimensions)))
        if (
            record.capture
            and record.capture.integration_ms
            and record.sample
            and record.outcome in ("result", "refer")
        ):
            try:
                sample = decode_sample(read_sample(self._state, record.sample))
            except DeviceError:
                return view  # the record stands without its picture, and `verify` reports the file
            assert isinstance(sample, Spectrum)
            counts = np.median(sample.counts, axis=0)
            starts = np.unique(np.linspace(0, len(counts), TRACE_POINTS, endpoint=False).astype(int))
            return replace(view, trace=tuple(np.maximum.reduceat(counts, starts).tolist()))
        return view
