from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fleet.postgresql import find_programs, postgresql
from tests.fleet.programme import Programme, run, submit
from tests.fleet.sample_fleet import every_page, furnish
from training.cli import main


def test_a_fleet_on_postgresql(tmp_path, quick):
    with postgresql(find_programs() or pytest.skip("PostgreSQL is not installed")) as (
        url,
        crash_and_restart,
    ):
        programme = Programme(tmp_path, "--database", url)
        records = furnish(programme)
        assert not list(programme.path.glob("*.db"))
        assert (
            "empty one" in run(main, "fleet", "init", tmp_path / "second", "--database", url, status=2).stderr
        )
        with programme.client("rev") as client:
            for path in every_page(records):
                assert client.get(path).status_code == 200
            assert client.get(f"/results/{records.spectrum}").text.count("r = ") == 5
            submit(client, "/", f"/results/{records.spectrum}/decision", choice="early")

            for device in (records.north, records.south):
                device.sync(programme.stick)
            before = len(programme.results())
            added = [device.test() for device in (records.north, records.south) for _ in range(10)]
            packets = [device.packet() for device in (records.north, records.south)] * 3
            with ThreadPoolExecutor(6) as pool:
                post = lambda packet: client.application.test_client().post("/device", data=packet)  # noqa: E731
                assert {response.status_code for response in pool.map(post, packets)} == {200}
            crash_and_restart()
            assert sorted(result["record"] for result in programme.results()[before:]) == sorted(added)
            assert client.get("/").status_code == 200

        records.north.amend(added[0], "--void", "--decision", "Repeat")
        with programme.serving() as address:
            outcome = records.north.sync(address)
        assert (outcome["decisions"], outcome["unsent"], len(outcome["activated"])) == (1, 0, 1)
        (void,) = [result for result in programme.results() if result["void"]]
        assert (void["record"], void["decision"]) == (added[0], "Repeat")
        assert programme.json("cohort", "--assay", "spectrum", "--out", tmp_path / "cohort")["samples"] == 24
        programme.do("withdraw", outcome["activated"]["spectrum"])
        programme.do("rotate")
        programme.visit()
        assert records.north.sync(programme.stick)["activated"]
    assert "cannot use the fleet's database" in programme.do("status", status=1).stderr
    assert (
        "postgresql://" in run(main, "fleet", "init", tmp_path / "third", "--database", "x", status=2).stderr
    )
    assert not (tmp_path / "third").exists() and not list((tmp_path / "second").iterdir())
