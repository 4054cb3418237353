"""What `publish` says of the fleet's recent samples."""

from models.analysis.model import load_model
from models.demo import demo_bundle
from tests.fleet.programme import spectra


def test_publish_counts_the_findings_that_would_change_and_changes_none(programme, device):
    model = load_model(demo_bundle("spectrum"))
    sample = next(sample for sample, _ in spectra() if model.analyze([sample])[0].finding == "positive")
    referred = {"outcome": "refer", "label": None, "code": "uncertain"}
    for stored in (
        {"label": "early"},
        {"label": "healthy"},
        {"label": None, "finding": "negative"},
        referred,
    ):
        device.test(raw=sample, **stored)
    device.test(raw=sample, **referred | {"code": "collected", "model": None})
    programme.gather(device)
    before = programme.results(), programme.json("status")
    said = programme.do("publish", demo_bundle("spectrum"), "--allow-simulated", "--dry-run").stdout
    assert (
        "3 of the 4 most recent samples would change finding: 2 from negative to positive, 1 from referred"
        in said
    )
    assert (programme.results(), programme.json("status")) == before
    assert programme.json("publish", demo_bundle("spectrum"), "--allow-simulated")["recent"]["changed"] == 3
