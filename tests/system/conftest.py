"""The tests of one file tell one story on one machine, since a start takes a minute."""

import pytest

from tests.system.analyzer import open_analyzer
from tests.system.images import make_image, make_kit


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    return make_kit(tmp_path_factory.mktemp("kit"))


@pytest.fixture(scope="session")
def image(kit):
    return make_image(kit)


@pytest.fixture(scope="module")
def analyzer(image, tmp_path_factory):
    with open_analyzer(image, tmp_path_factory.mktemp("vm")) as opened:
        yield opened


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (analyzer := item.funcargs.get("analyzer")):
        report.sections.append(("the guest's journal", analyzer.journal()))
    return report
