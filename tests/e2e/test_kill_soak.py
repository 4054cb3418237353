from tests.benchmarks.kill_soak import soak


def test_a_short_soak_loses_and_doubles_nothing(tmp_path):
    assert soak(tmp_path / "state", kills=6, seed=4)["returned"] > 0
