"""`breathprint calibrate`"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from device.commands._instrument import device_options, optional_operator, print_run, run_job
from device.commands._options import supervisor_option
from device.state_folder import StateFolder
from models.assays.table import ASSAYS
from models.errors import InputError
from models.io.console import json_option
from models.io.readers.options import ReadOptions, file_options
from models.records.assay import Assay, Standard

if TYPE_CHECKING:
    from models.records.quality import Calibration, QualityRun


@click.command()
@click.argument("assay", type=click.Choice(list(ASSAYS)))
@device_options
@optional_operator
@supervisor_option
@click.option(
    "--substance",
    type=click.Choice(get_args(Standard), case_sensitive=False),
    help="The standard in the holder. [default: controls.standard]",
)
@click.option(
    "--file",
    "recording",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Only check a recorded spectrum of the standard; nothing is stored.",
)
@json_option
@file_options
def command(
    assay: Assay,
    state: StateFolder,
    config_path: Path | None,
    emulate: bool,
    operator: str,
    supervisor: str | None,
    substance: Standard | None,
    recording: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Calibrate the Raman axis on a standard, or the camera's flat field on a blank filter.

    Put it in the holder and close the lid first. If it is refused, the last calibration stays and the exit
    status is 1. One that is far from the last needs --supervisor.
    """
    if assay == "filter" and (substance or recording):
        raise click.UsageError("--substance and --file are for the spectrum assay")
    from device.quality.messages import FAR_CAUSES
    from device.requests import Calibrate

    run: QualityRun
    if recording:
        run = _check_recording(recording, reading, substance, config_path)
        print_run(run, as_json, source=str(recording))
    else:
        run = run_job(state, config_path, emulate, Calibrate(assay, operator, substance, supervisor))
        print_run(run, as_json)
        if not as_json and (run.passed or run.cause in FAR_CAUSES):
            click.echo(
                "Now run a control."
                if run.passed
                else "If the change is expected, repeat with --supervisor ID."
            )
    if not run.passed:
        raise SystemExit(1)


def _check_recording(
    path: Path, reading: ReadOptions, substance: Standard | None, config_path: Path | None
) -> Calibration:
    from device.config import load_config
    from device.quality.references import ShiftStandard
    from device.quality.runs import Failure
    from models.io.readers import read_entries
    from models.records.quality import Calibration
    from models.records.samples import Spectrum

    limits = load_config(config_path).controls
    substance = substance or limits.standard
    entries = read_entries(path, reading)
    if len(entries) != 1 or not isinstance(spectrum := entries[0].load(), Spectrum):
        raise InputError(f"{path}: it must hold one spectrum", "wrong_kind")
    start = partial(Calibration, assay=spectrum.assay, simulated=spectrum.simulated, boot=None, uptime_s=0)
    try:
        standard = ShiftStandard(replace(limits, standard=substance))
        run = standard.calibrate(start(passed=True, title=f"This is {substance}", message=""), spectrum)
    except Failure as failure:
        run = start(passed=False, title="Refused", message=str(failure))
    return run
