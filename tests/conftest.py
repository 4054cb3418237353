import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

NO_DATA = "BREATHPRINT_TEST_DATA is not set, so there is no public data to test on"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts, instrument files and photos."""
    if not os.environ.get("BREATHPRINT_TEST_DATA"):
        pytest.skip(NO_DATA)
    return Path(os.environ["BREATHPRINT_TEST_DATA"]).resolve()


def _command(name):
    def run(*args, status=0, **options):
        command = [Path(sys.executable).with_name(name), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def breathprint():
    """Runs the installed command, and checks its exit status (any, if None)."""
    return _command("breathprint")


@pytest.fixture(scope="session")
def lab():
    return _command("breathprint-lab")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _forbid_skip(report):
    """CI installs every reference, so a skip there hides a broken set-up."""
    if report.skipped and os.environ.get("CI") and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr}"
    return report
