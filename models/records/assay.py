"""The assays' names. models.assays.table describes each."""

from typing import Literal

Assay = Literal["filter", "spectrum"]
Standard = Literal["polystyrene", "paracetamol", "cyclohexane"]  # of Raman shift
