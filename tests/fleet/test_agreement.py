"""Whatever happens to devices, sticks and the host, a last sync brings every result, and both sides agree.

Each seed is one history. BREATHPRINT_HISTORIES=500 tries more of them.
"""

import os
import random
import secrets
import shutil
from contextlib import suppress
from itertools import count

import pytest

from device.store import Store
from device.store.records import all_records, amend
from device.sync import network, outbox
from device.sync.by_stick import sync_with_stick
from device.sync.session import open_session
from models.protocol.packets import TO_DEVICE
from models.records.stored import Changes
from tests.device.stored import log_json, record_details
from tests.fleet.programme import REFERRED, Device, back_up, restore
from training.fleet.db.history import load_histories
from training.fleet.db.results import load_results, rebuild_results
from training.fleet.folder import open_fleet
from training.fleet.overview import EVERY_TEST
from training.fleet.review.reviews import Diagnosis, record_decision, record_diagnoses
from training.fleet.sync.by_stick import visit_stick
from training.fleet.web.app import create_app


class World:
    def __init__(self, programme, seed, monkeypatch):
        self.programme, self.rng, self.names = programme, random.Random(seed), count()
        noise = random.Random(seed)  # packets are taken in the order of their random names
        monkeypatch.setattr(secrets, "token_hex", lambda size: noise.randbytes(size).hex())
        self.cards = [programme.enrol("North"), programme.enrol("South")]
        self.sticks = [programme.stick, programme.folder / "spare"]
        self.sticks[1].mkdir()
        self.backups, self.logged, self.loses_reply = [], set(), False
        self.host = self.opened = None
        self.start_host()
        monkeypatch.setattr(outbox, "MAX_EVENTS", 3)
        monkeypatch.setattr(network._Server, "_exchange", lambda server, packet: self.post(server, packet))

    def start_host(self):
        self.opened = open_fleet(self.programme.path)
        self.host = self.opened.__enter__()
        self.client = create_app(self.host).test_client()

    def stop_host(self):
        self.opened.__exit__(None, None, None)

    def post(self, server, packet):
        response = self.client.post("/device", data=packet)
        assert response.status_code == 200
        if self.loses_reply:
            raise ConnectionResetError
        return server._session.channel.open(TO_DEVICE, response.data, answering=packet)

    def results(self):
        with self.host.database.reading() as connection:
            return list(load_results(connection, EVERY_TEST))

    def held(self, card):
        with Store(card.state) as store:
            return list(all_records(store))

    def sync(self, card, stick=None):
        with suppress(ConnectionResetError), open_session(card.state) as session:
            session.update = lambda *_: None  # no model is published
            if stick:
                sync_with_stick(session, stick, everything=False)
            else:
                network.sync_with_server(session, "http://127.0.0.1", everything=False)
        self.logged |= {
            (record.id, item.changes.decision) for record in self.held(card) for item in record.amendments
        }

    def step_test(self, card):
        with Store(card.state) as store:
            log_json(store, "record", record_details(f"S{next(self.names)}", **REFERRED))

    def step_amend(self, card):
        if records := self.held(card):
            name = f"A{next(self.names)}"
            changes = self.rng.choice(
                [{"subject": name}, {"decision": name}, {"decision": ""}, {"void": True}]
            )
            with Store(card.state) as store:
                amend(store, self.rng.choice(records[:3]).id, Changes(**changes), by="OP", reason="a slip")

    def step_review(self, _):
        if results := self.results():
            record, name = self.rng.choice(results[:6]).record.id, f"R{next(self.names)}"
            with self.host.database.writing() as connection:
                if self.rng.random() < 0.6:
                    record_decision(connection, load_histories(connection, [record])[record], name, "", "rev")
                else:
                    text = self.rng.choice([name, None])
                    record_diagnoses(
                        connection, [Diagnosis(record, text, "scan")], "rev", tell_device=bool(text)
                    )

    def step_network(self, card):
        self.loses_reply = self.rng.random() < 0.25
        self.sync(card)
        self.loses_reply = False

    def step_stick(self, card):
        self.sync(card, self.rng.choice(self.sticks))

    def step_visit(self, _):
        stick = self.rng.choice(self.sticks)
        if (packets := self.programme.on_stick("packets/*", stick)) and self.rng.random() < 0.3:
            self.rng.choice(packets).unlink()
        assert visit_stick(self.host, stick).refused == []

    def step_back_up(self, card):
        path = self.rng.choice([card.state.path, self.programme.path])
        self.stop_host()
        self.backups.append((back_up(path), path))
        self.start_host()

    def step_restore(self, _):
        if self.backups:
            self.stop_host()
            restore(*self.rng.choice(self.backups))
            self.start_host()

    def step_clone(self, card):
        if len(self.cards) < 4:
            copy = shutil.copytree(card.state.path, self.programme.folder / f"clone{len(self.cards)}")
            self.cards.append(Device(copy))


WEIGHTS = {
    "test": 4,
    "amend": 5,
    "review": 4,
    "network": 5,
    "stick": 4,
    "visit": 3,
    "back_up": 2,
    "restore": 2,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("BREATHPRINT_HISTORIES", "2"))))
def test_every_history_ends_in_agreement(programme, seed, monkeypatch):
    world, weights = World(programme, seed, monkeypatch), WEIGHTS | {"clone": 1}
    for name in world.rng.choices(list(weights), list(weights.values()), k=60):
        getattr(world, f"step_{name}")(world.rng.choice(world.cards))
    last_stick = world.sticks[0] if seed % 2 else None
    for card in world.cards * (5 if last_stick else 3):
        world.sync(card, last_stick)
        if last_stick:
            visit_stick(world.host, last_stick)

    results = world.results()
    in_fleet = {result.record.id: result for result in results}
    assert len(in_fleet) == len(results)
    for card in world.cards:
        assert card.unsent() == 0
        for record in world.held(card):
            result = in_fleet[record.id]
            assert result.delivery in (None, "delivered")
            for name in ("subject", "decision", "void"):
                assert getattr(record, name) == getattr(result.record, name)
    for result in results:
        assert result.delivery != "awaited"
        assert result.delivery != "delivered" or (result.record.id, result.record.decision) in world.logged
    with world.host.database.writing() as connection:
        rebuild_results(connection)
    assert [item._replace(changed="") for item in world.results()] == [
        item._replace(changed="") for item in results
    ]
    world.stop_host()
