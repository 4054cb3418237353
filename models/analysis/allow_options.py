"""The `--allow-NAME` options, with which a user overrides an objection to a model by its name."""

import functools
from collections.abc import Callable, Mapping

import click

Command = Callable[..., None]

# By the objection's code: how the help completes "Even if it".
UNFIT = {
    "chance": "is no better than chance",
    "confounded": "may have learnt a site, batch or other column instead of the disease",
    "no_results": "gives no results",
    "missed_target": "missed its sensitivity, specificity or accuracy in validation",
    "failed_evaluation": "failed an evaluation on new subjects",
}


def allow_options(objections: Mapping[str, str]) -> Callable[[Command], Command]:
    """Passes the codes that the user named to the command, as `allowed`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(*args: object, **given: object) -> None:
            allowed = {code for code in objections if given.pop(f"allow_{code}")}
            command(*args, allowed=allowed, **given)

        for code, text in reversed(list(objections.items())):
            click.option(f"--allow-{code.replace('_', '-')}", is_flag=True, help=f"Even if it {text}.")(
                gather
            )
        return gather

    return decorate
