"""Which parts do not work at present."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from hw.faults import Fault
from models.records.samples import Assay

_REST_FACTOR = 10  # a probe that fails slowly is repeated this much less often, so that tests are not held up


@dataclass(frozen=True)
class PartFault:
    part: str
    assay: Assay | None  # the one that needs this part
    fault: Fault


class Part:
    """`glance` is quick, and runs at every check. `probe` runs until it passes, and again after any doubt."""

    def __init__(
        self,
        name: str,
        assay: Assay | None,
        glance: Callable[[], object] = lambda: None,
        probe: Callable[[], object] = lambda: None,
    ) -> None:
        self.name, self.assay, self._glance, self._probe = name, assay, glance, probe
        self._probe_due: float | None = 0.0
        self._probe_fault: Fault | None = None

    def doubt(self) -> None:
        self._probe_due = 0.0

    def check(self) -> PartFault | None:
        try:
            self._glance()
        except Fault as fault:
            self.doubt()
            return PartFault(self.name, self.assay, fault)
        began = time.monotonic()
        if self._probe_due is not None and began >= self._probe_due:
            try:
                self._probe()
                self._probe_due = self._probe_fault = None
            except Fault as fault:
                self._probe_due, self._probe_fault = began + _REST_FACTOR * (time.monotonic() - began), fault
        return PartFault(self.name, self.assay, self._probe_fault) if self._probe_fault else None
