"""`breathprint export`"""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from device.commands._options import state_option
from device.errors import DeviceError
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import json_option, print_error, print_json, printable

if TYPE_CHECKING:
    from models.records.samples import Sample


@click.command()
@click.argument("assay", type=click.Choice(["filter", "spectrum"]))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@state_option
@click.option("--all", "everything", is_flag=True, help="Include invalid and withdrawn tests.")
@json_option
def command(assay: str, out: Path, state: StateFolder, everything: bool, as_json: bool) -> None:
    """Write an assay's raw samples to OUT as a cohort to label."""
    from device.store import Store
    from device.store.records import all_records
    from device.store.samples import read_sample
    from models.io.cohort_writer import write_cohort
    from models.records.raw_sample import decode_sample

    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: the folder is not empty, and labels in it would be lost; name a new one")
    counts = {"samples": 0, "unreadable": 0}

    def tests(store: Store) -> Iterator[tuple["Sample", dict[str, str]]]:
        for record in all_records(store, brief=True):
            sound = record.outcome in ("result", "refer") and not record.void
            if record.assay == assay and record.sample and (sound or everything):
                try:
                    sample = decode_sample(read_sample(state, record.sample))
                except DeviceError as error:
                    print_error(f"record {record.id} is left out: {error.message}")
                    counts["unreadable"] += 1
                    continue
                counts["samples"] += 1
                # The model's own output is left out, so that it can neither become a label nor sway one.
                columns = {"subject": record.subject, "label": "", "record": record.id}
                yield sample, columns | {name: getattr(record, name) for name in ("time", "operator", "lot")}

    with Store(state, create=False) as store:
        remaining = tests(store)
        first = next(remaining, None)
        if first is None:
            raise InputError(f"{state.path} holds no {assay} sample to export")
        os.umask(0o077)
        table = write_cohort(out, chain([first], remaining))
    if as_json:
        print_json({"cohort": str(table)} | counts)
    else:
        click.echo(
            printable(f"Wrote {counts['samples']} samples to {table}. Fill in its label column, then train.")
        )
    if counts["unreadable"]:
        raise SystemExit(1)
