"""A device of release 0.2.0 sends no hashes, so today's host goes by its event numbers."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.fleet.programme import back_up, restore
from tests.releases.released import Today

today = Today()


def test_restores_at_either_end_are_noticed(stored, released):
    def amend_and_carry(subject):
        released.run(
            f"breathprint amend --state south {record} --subject {subject} --operator OP --reason slip"
        )
        released.run("breathprint sync --state south stick")
        today.run("breathprint-lab fleet stick fleet stick")
        (status,) = today.json("breathprint-lab fleet status fleet")
        return [item["notice"] for item in status["attention"]["devices"] if item["notice"]]

    with closing(sqlite3.connect("south/store.db")) as store:
        (record,) = store.execute("SELECT id FROM events WHERE kind = 'record'").fetchone()
    host, card = back_up(Path("fleet")), back_up(Path("south"))
    assert amend_and_carry("WRONG-6") == amend_and_carry("WRONG-7") == []
    restore(card, Path("south"))
    assert amend_and_carry("RIGHT-8") == ["forked"]
    results = today.json("breathprint-lab fleet export fleet")
    assert [item["subject"] for item in results if item["record"] == record] == ["RIGHT-8"]
    restore(host, Path("fleet"))
    assert amend_and_carry("LATER") == ["send_all"]
