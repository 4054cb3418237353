"""Running independent jobs on all cores, or on a Dask cluster, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track

from models.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, *, light: bool = False
) -> list[Result]:
    """Results in the order of `jobs`. `light` work runs in threads, since starting processes would cost more."""
    parallel = Parallel(n_jobs=-1, prefer="threads" if light else "processes", return_as="generator")
    results = parallel(delayed(work)(job) for job in jobs)
    console = Console(stderr=True)
    return list(track(results, title, total=len(jobs), console=console, transient=console.is_terminal))


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this, `run_jobs` uses the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--dask needs the dask extra: in the checkout, run pip install '.[dask]'") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there") from error
    with client, parallel_config(backend="dask"):
        yield
