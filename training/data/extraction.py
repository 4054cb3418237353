"""A cohort's features, extracted once by the device's own recipe."""

from collections.abc import Sequence
from functools import partial

from models.assays.recipe import Features, Recipe
from models.assays.table import ASSAYS
from models.errors import InputError
from models.records.codes import Rejection
from models.records.samples import Entry
from training.data.cohort import Cohort
from training.workers import run_jobs


def extract_cohort(cohort: Cohort, recipe: Recipe) -> list[Features | Rejection]:
    """Raises InputError, listing every file that cannot be read."""
    size, entries = ASSAYS[cohort.assay].batch_size, cohort.entries
    batches = [entries[start : start + size] for start in range(0, len(entries), size)]
    light = cohort.assay == "spectrum" or len(entries) < 50
    done = run_jobs(partial(_extract, recipe), batches, "Extracting features", light=light)
    problems = [batch for batch in done if isinstance(batch, str)]
    if problems:
        raise InputError("\n".join(problems))
    return [item for batch in done if not isinstance(batch, str) for item in batch]


def _extract(recipe: Recipe, entries: Sequence[Entry]) -> list[Features | Rejection] | str:
    try:
        return recipe.extract([entry.load() for entry in entries])
    except InputError as error:
        return str(error)
