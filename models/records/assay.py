"""The assays' names. models.assays.table describes each."""

from typing import Literal

Assay = Literal["filter", "spectrum"]
