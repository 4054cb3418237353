from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.clock import EARLIEST, LastKnown, reckon
from device.store import Store
from device.store.time_jumps import confirm_time, follow_time, pending_time
from models.records.details import ClockReset
from tests.device.stored import log_json

JUNE_2030 = datetime(2030, 6, 1, tzinfo=UTC).timestamp()
DAY = 86400
KNOWN = LastKnown(JUNE_2030, 500.0, JUNE_2030)


@pytest.mark.parametrize("vouched_for", [True, False])
@pytest.mark.parametrize("system", [0, JUNE_2030 - 400 * DAY])
def test_a_clock_that_went_back_is_flagged_and_time_runs_on(system, vouched_for):
    now = reckon(KNOWN, system, 560.0, vouched_for)
    assert (now.utc.timestamp(), now.trusted) == (JUNE_2030 + 60, False)


def test_a_plausible_time_is_trusted_only_from_a_good_source():
    assert reckon(KNOWN, JUNE_2030 + DAY, 5.0, True).trusted
    assert not reckon(KNOWN, JUNE_2030 + DAY, 5.0, False).trusted
    assert not reckon(LastKnown(), 0, 5.0, True).trusted


def test_a_good_source_undoes_a_leap_into_the_future():
    now = reckon(KNOWN._replace(latest=JUNE_2030 + 9000 * DAY), JUNE_2030 + DAY, 5.0, True)
    assert (now.utc.timestamp(), now.trusted) == (JUNE_2030 + DAY, True)


@given(st.floats(0, 4e9), st.floats(0, 1e7))
def test_an_untrusted_time_is_never_before_the_last_known(system, monotonic):
    assert reckon(KNOWN, system, monotonic, False).utc.timestamp() >= JUNE_2030
    assert reckon(LastKnown(), system, monotonic, False).utc.timestamp() >= EARLIEST


def test_a_fleets_time_outlives_a_boot_at_1970(state, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 10.0)
    signed = datetime(2031, 2, 3, tzinfo=UTC)
    with Store(state) as store:
        store.remember_time(at_least=signed)
        store.remember_time(at_least=signed - timedelta(days=90))
    with Store(state) as store:
        event = log_json(store, "started", {})
    assert (event.time[:10], event.clock_trusted) == ("2031-02-03", False)


def test_a_fleets_time_is_followed_in_small_steps_and_confirmed_in_large_ones(state, monkeypatch):
    monkeypatch.setattr("time.time", lambda: JUNE_2030)
    monkeypatch.setattr("device.clock._is_vouched_for", lambda: False)
    with Store(state) as store:

        def offer(days):
            follow_time(store, datetime.fromtimestamp(JUNE_2030 + days * DAY, UTC))
            return round((store.clock.now().utc.timestamp() - JUNE_2030) / DAY), bool(pending_time(store))

        assert offer(3) == (3, False)
        assert offer(365) == (3, True)
        assert offer(4) == (4, False)  # the host's clock was put right
        assert offer(365) == (4, True)
        confirm_time(store, "N1", accept=False)
        assert offer(366) == (4, False)
        assert offer(60) == (4, True)
        confirm_time(store, "N1", accept=True)
        assert offer(0) == (60, False)
        monkeypatch.setattr("device.clock._is_vouched_for", lambda: True)
        assert offer(700) == (0, False)


def test_a_time_wrongly_in_the_future_can_be_reset_on_the_record(state, breathprint):
    with Store(state) as store:
        store.remember_time(at_least=datetime(2199, 1, 1, tzinfo=UTC))
    assert breathprint("clock", "--state", state.path).stdout.startswith("2199")
    assert breathprint("clock", "--state", state.path, "--reset", "--operator", "T").stdout < "2100"
    with Store(state) as store:
        assert store.newest(ClockReset, operator="T").details.was.startswith("2199")
