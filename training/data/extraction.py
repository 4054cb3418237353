"""A cohort's features, extracted once by the device's own recipe."""

from collections.abc import Sequence
from functools import partial

from models.assays.recipe import Features, Recipe
from models.assays.table import ASSAYS
from models.records.codes import Rejection
from models.records.samples import Entry
from training.data.cohort import Cohort
from training.workers import run_jobs


def extract_cohort(cohort: Cohort, recipe: Recipe) -> list[Features | Rejection]:
    size, entries = ASSAYS[cohort.assay].batch_size, cohort.entries
    batches = [entries[start : start + size] for start in range(0, len(entries), size)]
    light = size > 1 or len(entries) < 50  # what is worked on in batches is too quick to send away
    done = run_jobs(partial(_extract, recipe), batches, "Extracting features", light=light)
    return [item for batch in done for item in batch]


def _extract(recipe: Recipe, entries: Sequence[Entry]) -> list[Features | Rejection]:
    return recipe.extract([entry.load() for entry in entries])
