"""Whole reports, from the commands, as a browser shows and prints them."""

import base64
import json
import re

import numpy as np
import pytest

from models.demo import demo_bundle
from models.io.cohort_writer import write_cohort
from models.records.samples import TileDimensions
from tests.training.evaluate.made import read_table, run, spectrum_rows, write_table
from training.simulate.designs import Factors, population
from training.simulate.filter import simulate

LONG = "a very long name " * 9 + "x" * 120
AWKWARD = ("<b>x</b>", "=1+1", "_$5 or $\\frac", "健康 سليم", LONG)
A4_TEXT_PX, PHONE_PX = 688, 390

# The boxes of an SVG's texts that stick out of it or lie on one another.
MISPLACED = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect();
  const texts = [...document.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
  return texts.filter(([, box], at) => box.left < frame.left - 2 || box.right > frame.right + 2
    || box.top < frame.top - 2 || box.bottom > frame.bottom + 2
    || texts.some(([, other], to) => to != at && meet(box, other))).map(([words]) => words);
}"""


def check_layout(page):
    """Every picture is drawn and legible, and all fits a sheet of paper and a phone. Returns the figures' texts."""
    assert page.locator("script, iframe, object, embed, [onerror]").count() == 0
    assert page.locator("h2").first.inner_text() == "Verdict"
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100 && image.alt)")
    assert not re.search(r"\bnan\b", page.inner_text("body"))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_PX, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_PX
    assert page.evaluate("Math.max(0, ...[...document.images].map(image => image.height))") < 930
    assert page.pdf(format="A4").count(b"/Type /Page\n") >= 2
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": PHONE_PX, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_PX
    assert page.evaluate(
        "[...document.querySelectorAll('.table')].every(box => box.scrollWidth <= box.clientWidth)"
    )
    assert page.evaluate(
        "[...document.querySelectorAll('.panels img')].every(image => image.width >= image.naturalWidth)"
    )
    page.set_viewport_size({"width": 1280, "height": 800})
    texts, viewer = [], page.context.new_page()
    for source in page.evaluate("[...document.images].map(image => image.src)"):
        if source.startswith("data:image/svg"):
            viewer.set_content(base64.b64decode(source.partition(",")[2]).decode())
            assert viewer.evaluate(MISPLACED) == []
            texts += viewer.locator("text").all_text_contents()
    return texts


def titles(page):
    return " | ".join(page.locator("h2, h3").all_inner_texts())


def table(page, title):
    rows = page.locator(".table", has=page.get_by_role("heading", name=title, exact=True)).locator("tbody tr")
    return [line.split("\t") for line in rows.all_inner_texts()]


@pytest.fixture(scope="module")
def awkward(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    rows = [
        row | {"<i>site</i> $": ("@SUM(A1)", "<img src=x onerror=alert(1)>\x07", LONG)[at // 2 % 3]}
        for at, row in enumerate(spectrum_rows(AWKWARD, 6, prefix="-<u>", strength=0.5))
    ]
    outputs = ("--out", folder / "m", "--report", folder / "r.html", "--predictions", folder / "p.csv")
    options = ("--target-accuracy", 0.7, "--healthy", "=1+1", "--prevalence", 0.02, "--json")
    return folder, json.loads(lab("train", write_table(folder / "c.csv", rows), *outputs, *options).stdout)


def test_a_spectrum_report_has_every_part_and_the_figures_of_the_json(awkward, open_report):
    folder, figures = awkward
    page = open_report(folder / "r.html")
    for part in (
        *(
            "Confusion matrix",
            "Each class against the rest",
            "prevalence of 2%",
            "metadata alone",
            "Subgroups",
        ),
        *("calibration", "lowest certainties", "0.85 rule", "by subject", "each fold", "Standard methods"),
        *(
            "STARD",
            "ROC",
            "1,000 people",
            "Likelihood ratios",
            "Mean spectra",
            "bands that matter",
            "four distances",
            "Model card",
        ),
    ):
        assert part in titles(page)
    assert page.locator(".warnings li").all_inner_texts() == [
        worry["message"] for worry in figures["worries"]
    ]
    assert table(page, "Main figures")[1][1].startswith(f"{figures['accuracy']:.0%}")
    assert len(table(page, "The same samples, features and folds")) == 6
    rows = read_table(folder / "p.csv")
    matrix = table(page, "Confusion matrix: the likeliest class of each valid sample")
    assert sum(int(row[at + 1]) for at, row in enumerate(matrix)) == sum(
        row["right"] == "true" for row in rows
    )
    lowest = sorted(float(row["certainty"]) for row in rows if row["certainty"])[:10]
    assert [row[2] for row in table(page, "The lowest certainties")] == [f"{value:.3f}" for value in lowest]
    passing = sum(float(row["certainty"] or 0) > 0.85 for row in rows)
    assert table(page, "How the paper's 0.85 rule would fare")[1][3] == str(passing)
    with page.expect_download() as saving:
        page.get_by_text("Save predictions.csv").click()
    assert saving.value.path().read_bytes() == (folder / "p.csv").read_bytes()


def test_users_text_stays_text_in_the_page_the_figures_and_the_csv(awkward, open_report):
    folder, _ = awkward
    page = open_report(folder / "r.html")
    assert page.locator("i, u, td b, th b, li b, img[src=x]").count() == 0
    assert all(text in page.inner_text("body") for text in (*AWKWARD, "<i>site</i> $", "-<u>000"))
    check_layout(page)
    assert set(AWKWARD) <= set(page.locator(".keys bdi").all_inner_texts())
    rows = read_table(folder / "p.csv")
    assert {row["true_label"] for row in rows} == {*AWKWARD, "'=1+1"} - {"=1+1"}
    formulas = [cell for row in rows for cell in row.values() if re.match(r"[=+@]|-\D", cell)]
    assert (formulas, rows[0]["subject"]) == ([], "'-<u>000")


@pytest.mark.parametrize("kind", ["one sample", "all invalid", "strangers"])
def test_a_thin_cohort_still_gets_a_report(awkward, open_report, tmp_path, kind):
    rows = spectrum_rows((AWKWARD[0], "asthma"), 6, seed=1, prefix="N", strength=0.5)
    flat = [row | {name: 5 for name in row if name[0].isdigit()} for row in rows]
    cohort = write_table(
        tmp_path / "c.csv", {"one sample": rows[:1], "all invalid": flat, "strangers": rows}[kind]
    )
    run("evaluate", awkward[0] / "m", cohort, "--report", tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    check_layout(page)
    said = {
        "one sample": "1 sample from 1 subject",
        "all invalid": "No sample is valid",
        "strangers": "no class for",
    }
    assert said[kind] in page.inner_text("#verdict")


def test_a_filter_report_shows_each_misclassified_photo_with_its_neighbours(open_report, tmp_path):
    tests = list(simulate(population(2, Factors(flows_l_min=(29.0, 31.0)), 7), 7))
    tests[3][1]["label"] = "D0"  # its lung is D3
    outputs = ("--report", tmp_path / "r.html", "--predictions", tmp_path / "p.csv")
    run(
        "evaluate",
        demo_bundle("filter"),
        write_cohort(tmp_path / "cohort", tests),
        *outputs,
        "--region",
        "1,4",
    )
    page = open_report(tmp_path / "r.html")
    check_layout(page)
    assert "simulated" in page.inner_text("h1").lower()
    assert "could not be checked" in page.inner_text("#verdict")
    assert "Row 1, column 4" in page.inner_text("body")
    for part in (
        "Ratio maps",
        "Coloured by label",
        "Coloured by flow",
        "One-way ANOVA",
        "Tukey",
        "clustered",
    ):
        assert part in titles(page)
    wrong = sum(row["right"] == "false" for row in read_table(tmp_path / "p.csv"))
    assert (page.locator(".strip").count(), page.locator(".strip img").count()) == (wrong, 4 * wrong)
    assert page.locator(".strip figure:first-of-type", has_text=tests[3][1]["subject"]).count() == 1


def test_a_report_on_tile_dimensions_finds_the_tile_that_differs(open_report, tmp_path):
    rng = np.random.default_rng(0)
    tests = []
    for number in range(48):
        dimensions = rng.normal(1.5, 0.02, (6, 6))
        dimensions[1, 4] -= 0.05 * (number % 3)
        columns = {
            "subject": f"S{number}",
            "label": ("D0", AWKWARD[2], LONG)[number % 3],
            LONG: AWKWARD[number % 5],
        }
        tests.append((TileDimensions(dimensions.ravel()), columns))
    cohort = write_cohort(tmp_path / "cohort", tests)
    run("train", cohort, "--out", tmp_path / "m", "--paper", "--report", tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    drawn = check_layout(page)
    assert "Row 2, column 5 (upper right)" in page.inner_text("body")
    by_label, by_other = table(page, "One-way ANOVA")
    assert (by_label[2:4], by_other[4]) == (["2, 45", "<0.001"], "None")
    assert any(re.fullmatch(r"0\.9[23]\d", text) for text in drawn)  # the ratio map's 1.4 ÷ 1.5
    errors = int(table(page, "Misclassified samples in each fold")[3][-2])
    assert (page.locator(".strip").count(), errors > 20) == (20, True)
    assert "Only the first 20 of" in page.inner_text("body")


def test_skin_diabetes_is_called_no_better_than_chance(real_data, open_report, tmp_path):
    run(
        "train",
        real_data / "cohorts/skin_diabetes.csv",
        "--out",
        tmp_path / "m",
        "--report",
        tmp_path / "r.html",
    )
    page = open_report(tmp_path / "r.html")
    check_layout(page)
    assert page.inner_text(".headline") == "Not fit to deploy. This model is no better than chance."
    assert "bands that matter" not in titles(page)
    assert page.locator("[data-code=confounding]").count() == 0


def test_batch_is_flagged_in_sers_proteins(real_data, open_report, tmp_path):
    outputs = ("--out", tmp_path / "m", "--report", tmp_path / "r.html")
    said = run("train", real_data / "cohorts/sers_proteins.csv", "--rows-are-subjects", *outputs).stdout
    page = open_report(tmp_path / "r.html")
    check_layout(page)
    assert str(real_data) not in page.content()
    assert "confounding" in page.inner_text(".headline")
    assert "“batch”" in page.inner_text("[data-code=confounding]")
    assert page.inner_text("[data-code=confounding]") in said
