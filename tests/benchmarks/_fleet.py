"""Filling a fleet with simulated results, and timing its pages."""

import hashlib
import json
import random
import shutil
import statistics
import uuid
from dataclasses import replace

from device.store import Store
from device.store.event import ChainedEvent
from models.records.raw_sample import encode_sample
from tests.device.stored import record_details
from tests.fleet.browser import chromium, log_in
from tests.fleet.programme import COLLECTED, FAULT, INVALID, REFERRED, spectra

KINDS = (
    [{"finding": "positive"}] * 3
    + [{"finding": "negative", "label": None}] * 9
    + [REFERRED] * 4
    + [COLLECTED] * 2
    + [INVALID, FAULT]
)


def add_results(device, count, site, model="0123456789abcdef"):
    """Each has a spectrum of its own. One transaction and no syncs, since this is not what is timed."""
    rng, ids = random.Random(site), []
    with Store(device.state) as store, store.transaction():
        last = next(store.select("ORDER BY sequence DESC LIMIT 1"))
        for number in range(count):
            sample = rng.choice(spectra())[0]
            data = encode_sample(replace(sample, counts=sample.counts + site * count + number))
            digest = hashlib.sha256(data).hexdigest()
            path = device.state.samples / digest[:2] / f"{digest}.sample"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
            entered = {
                "sample": digest,
                "model": model,
                "operator": f"OP{site}-{number % 3}",
                "lot": f"L{rng.randrange(400)}",
            }
            text = json.dumps(record_details(f"S{site}-{number // 2}", **entered | rng.choice(KINDS)))
            ids.append(str(uuid.uuid4()))
            last = store.insert(
                ChainedEvent(
                    sequence=last.sequence + 1,
                    id=ids[-1],
                    kind="record",
                    time=last.time,
                    clock_trusted=False,
                    text=text,
                    previous=last.hash,
                )
            )
    return ids


def confirm(programme, subjects):
    sheet = programme.folder / "diagnoses.csv"
    rows = [f"{subject},{'healthy' if at % 4 else 'early'}\n" for at, subject in enumerate(sorted(subjects))]
    sheet.write_text("subject,diagnosis\n" + "".join(rows))
    programme.do("diagnoses", sheet, "--unique-codes")


def time_pages(programme, url, last_page):
    """Seconds from navigation to the load event in Chromium, pictures included: the median of three."""
    record = next(item for item in programme.results() if item["code"] == "uncertain")
    pages = {
        "attention": "/",
        "devices": "/devices",
        "a device's tests": f"/trail?name={record['device']}",
        "a device's events": f"/trail?name={record['device']}&show=events",
        **{f"rates by {by}": f"/rates?by={by}" for by in ("site", "device", "lot", "operator")},
        **{f"performance by {by}": f"/performance?by={by}" for by in ("model", "site", "lot")},
        "positive findings": "/review?show=positive",
        "releases": "/releases",
        "review queue": "/review",
        "review queue, far page": f"/review?page={last_page}",
        "collected samples": "/review?show=collected",
        "decided samples": "/review?show=decided",
        "a referred sample": f"/results/{record['record']}",
        "diagnosis form": f"/results/{record['record']}/diagnosis",
        "a subject's history": f"/subject?code={record['subject']}",
    }
    programme.do("user", "rev")
    with chromium(shutil.which("chromium")) as browser:
        page = log_in(browser, url)

        def load(path):
            assert page.goto(path).status == 200
            return page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart") / 1000

        return {name: statistics.median(load(path) for _ in range(3)) for name, path in pages.items()}
