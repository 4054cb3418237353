"""`breathprint calibrate`"""

from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

import click

from device.commands._instrument import device_options, optional_operator, print_report, run_job
from device.config import Standard, load_config
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import json_option
from models.io.readers.options import ReadOptions, file_options

if TYPE_CHECKING:
    from device.quality.report import Report


@click.command()
@click.argument("assay", type=click.Choice(["filter", "spectrum"]))
@device_options
@optional_operator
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
    assay: str,
    state: StateFolder,
    config_path: Path | None,
    emulate: bool,
    operator: str | None,
    substance: str | None,
    recording: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Calibrate the Raman axis on a standard, or the camera's flat field on a blank filter.

    Put it in the holder and close the lid first. If it is refused, the last calibration stays and the exit
    status is 1.
    """
    if assay == "filter" and (substance or recording):
        raise click.UsageError("--substance and --file are for the spectrum assay")
    if recording:
        report = _check_recording(recording, reading, substance, config_path)
    else:
        report = run_job(
            state, config_path, emulate, "calibrate", assay=assay, operator=operator, substance=substance
        )
    print_report(report, as_json)
    if not report["passed"]:
        raise SystemExit(1)


def _check_recording(
    path: Path, reading: ReadOptions, substance: str | None, config_path: Path | None
) -> "Report":
    from device.quality.calibration import judge_axis
    from device.quality.report import Failure
    from device.quality.standards import match_standard
    from models.io.readers import read_entries
    from models.records.samples import Spectrum

    config = load_config(config_path)
    substance = substance or config.controls.standard
    entries = read_entries(path, reading)
    if len(entries) != 1 or entries[0].assay != "spectrum":
        raise InputError(f"{path}: it must hold one spectrum", "wrong_kind")
    spectrum = cast(Spectrum, entries[0].load())
    report = {"assay": "spectrum", "source": str(path), "simulated": spectrum.simulated}
    try:
        message, findings = judge_axis(match_standard(spectrum, substance), substance, config)
    except Failure as failure:
        return report | {"passed": False, "title": "Refused", "message": str(failure)}
    return report | {"passed": True, "title": f"This is {substance}", "message": message} | findings
