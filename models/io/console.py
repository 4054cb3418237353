"""What both commands do alike: finding subcommands, printing, and turning errors into exit statuses."""

import errno
import importlib
import io
import json
import os
import pkgutil
import sys
from typing import Any

import click

from models.errors import InputError

BAD_INPUT = 2
# A path that the user named is wrong, as opposed to a failing or full disk.
_PATH_ERRORS = {errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")


class Commands(click.Group):
    """Each module of `package` is a subcommand. Modules import what is heavy inside their functions."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **kwargs)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        folder = importlib.import_module(self._package).__path__
        names = (module.name for module in pkgutil.iter_modules(folder))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(
            f"{self._package}.{cmd_name.replace('-', '_')}"
        ).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # The matrices are small and folds run side by side; a BLAS thread pool only costs time and memory.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale must not crash on "cm⁻¹"
        try:
            return super().invoke(ctx)
        except InputError as error:
            print_error(str(error))
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            ctx.exit(BAD_INPUT if error.errno in _PATH_ERRORS else 1)


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value, allow_nan=False) + "\n")


def print_error(message: str, title: str = "Error") -> None:
    sys.stdout.flush()
    click.echo("\n".join(map(printable, f"{title}: {message}".split("\n"))), err=True)


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show_probability(probability: float) -> str:
    """Never rounded up to certainty."""
    return f"{min(probability, 0.999):.3f}"
