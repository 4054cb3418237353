"""`breathprint doctor`"""

from contextlib import nullcontext
from pathlib import Path

import click

from device.commands._instrument import daemon_status, device_options
from device.state_folder import StateFolder
from models.errors import InputError
from models.io.console import json_option, print_json, printable


@click.command()
@device_options
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write versions, timings and each exchange with the instruments, with no subject's data.",
)
@json_option
def command(
    state: StateFolder, config_path: Path | None, emulate: bool, report: Path | None, as_json: bool
) -> None:
    """Check each part, and say how to fix what is wrong. Never fires the laser. Exits with 1 on a fault."""
    from tempfile import NamedTemporaryFile

    from device.config import load_config
    from device.doctor import examine
    from device.doctor.report import format_report
    from models.io.files import write_atomically

    status = daemon_status(state, emulate)
    if report and status:
        raise InputError(
            "--report probes each part, so first stop the daemon: sudo systemctl stop breathprint"
        )
    config = load_config(config_path, emulate=status.emulated if status else emulate)
    if config.emulate and not as_json:
        click.echo("The hardware is emulated, so every reading here is simulated.")
    checks = []
    with NamedTemporaryFile("r", encoding="utf-8") if report else nullcontext() as trace:
        for check in examine(state, config, status, Path(trace.name) if trace else None):
            checks.append(check)
            if as_json:
                fields = {name: getattr(check, name) for name in ("part", "verdict", "message", "fix")}
                print_json(fields | {"simulated": config.emulate})
            else:
                click.echo(printable(f"{check.verdict:<8}{check.part:<18}{check.message}"))
                if check.fix:
                    click.echo(printable(f"{'':<26}Fix: {check.fix}"))
        if report and trace:
            write_atomically(report, format_report(config, checks, trace.read()).encode())
            click.echo(f"The report is in {report}. It holds no subject's data.", err=True)
    if any(check.verdict == "fault" for check in checks):
        raise SystemExit(1)
