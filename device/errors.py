"""Trouble with the device itself, as opposed to the user's input."""

import click

from models.io.console import printable


class DeviceError(click.ClickException):
    """Commands print it as one line and exit with status 1."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(printable(message))
        self.code = code
