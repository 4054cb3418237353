"""The state machine with a world in memory around it: no daemon, no store and no clock."""

from dataclasses import replace
from datetime import UTC, date, datetime

from device.clock import Moment
from device.gs1 import read_gs1
from device.requests import Job, RunTest
from device.scans import Code, CodeKind
from device.screens.wording import view_of
from device.store.lots import Lot
from device.workflow.facts import AssayFacts, Facts, Notice
from device.workflow.machine import advance
from device.workflow.state import Finished, KeepLot, Pressed, Scanned, SignIn, State, Step, TimedOut
from models.records.quality import ControlStatus
from tests.device.hands import Hands
from tests.device.stored import stored_record

NOW = datetime(2030, 6, 15, 9, 30, tzinfo=UTC)


class Desk(Hands):
    """By default OP is signed in, and has tested S1 with the spectrum lot L1."""

    def __init__(self, *, new=False, **settings):
        self.state, self.effects, self.presses = State(), [], 0
        self.now, self.locks, self.withheld = NOW, {}, set()
        self.operator, self.operators = ("", []) if new else ("OP", ["OP"])
        self.history = [] if new else [stored_record()]
        self.lots = {} if new else {("spectrum", "L1"): Lot("L1", date(2031, 1, 31))}
        self._settings = settings

    @property
    def facts(self):
        control = ControlStatus(
            code=None, summary="", locked=False, cause="lapsed" if self.locks else "not_required"
        )
        assays = {
            assay: AssayFacts(
                model="0123456789abcdef",
                lock=self.locks.get(assay),
                can_override=assay in self.locks,
                control=control,
                lots=tuple(lot for (of, _), lot in reversed(self.lots.items()) if of == assay),
                withheld_lots=frozenset(self.withheld),
            )
            for assay in ("filter", "spectrum")
        }
        facts = Facts(
            identify=self._identify,
            find_lot=lambda assay, code: self.lots.get((assay, code)),
            approval_problem=lambda code, _: None if code.text == "BOSS" else "needs_supervisor",
            now=Moment(self.now, False),
            zone=UTC,
            simulated=True,
            standard="polystyrene",
            breath_s=2,
            set_flow_l_min=30,
            flow_band_l_min=(24, 36),
            operator=self.operator,
            operators=tuple(self.operators),
            new_subject="K7M-29Q-XA4",
            assays=assays,
            history=tuple(self.history),
            alerts=tuple(Notice(code, assay) for assay, code in self.locks.items()),
            unsent=12,
            free_mb=20480,
        )
        return replace(facts, **self._settings)

    @property
    def jobs(self):
        return [effect for effect in self.effects if isinstance(effect, Job)]

    @property
    def view(self):
        return view_of(self.state, self.facts)

    def hear(self, heard):
        """Returns the effects."""
        self.state, effects = advance(self.state, heard, self.facts)
        self.effects += effects
        for effect in effects:
            if isinstance(effect, SignIn):
                self.operator = effect.operator
                self.operators = list(filter(None, dict.fromkeys([effect.operator, *self.operators])))
            elif isinstance(effect, KeepLot):
                self.lots[effect.assay, effect.lot.code] = effect.lot
        return effects

    def screen(self):
        view = self.view
        return {"step": self.state.step.name, "text": view.text(), "keys": view.keys._asdict()}

    def push(self, button):
        self.presses += 1
        self.hear(Pressed(button))
        return self.screen()

    def scan(self, text):
        self.hear(Scanned(text))
        return self.screen()

    def wait(self):
        self.finish() if self.state.step is Step.RUNNING else self.hear(TimedOut())

    def finish(self, outcome="result", code=None):
        job = self.jobs[-1]
        record = stored_record(outcome=outcome, code=code, **({"label": None} if code else {}))
        if isinstance(job, RunTest):
            fields = {"assay": job.assay, "subject": job.subject, "lot": job.lot, "operator": job.operator}
            record = type(record).from_json(record.to_json() | fields)
            self.history.insert(0, record)
            if (key := (job.assay, job.lot)) in self.lots:
                self.lots[key] = self.lots.pop(key)  # now the most recent
        self.hear(Finished(record))
        return self.screen()

    def _identify(self, text):
        if not text:
            return Code("", problem="bad_code")
        if barcode := read_gs1(text, NOW.year):
            return Code(*barcode, frozenset([CodeKind.PACK]), frozenset([CodeKind.PACK]))
        seen = {
            CodeKind.BADGE: self.operators,
            CodeKind.SUBJECT: [record.subject for record in self.history],
            CodeKind.PACK: [code for _, code in self.lots],
        }
        return Code(text, None, frozenset(CodeKind), frozenset(kind for kind in seen if text in seen[kind]))
