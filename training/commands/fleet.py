"""`breathprint-lab fleet`."""

import click

from training.fleet.commands import data, devices, keys, releases, serving


@click.group()
def command() -> None:
    """Deliver signed models to devices, and take back their results."""


for subcommand in (
    *(keys.init, keys.renew, keys.rotate),
    *(devices.enrol, devices.revoke, devices.group, devices.site, devices.link, devices.status),
    *(releases.publish, releases.withdraw),
    *(serving.serve, serving.user, serving.stick),
    *(data.diagnoses, data.cohort, data.export),
):
    command.add_command(subcommand)
