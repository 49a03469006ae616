"""Running seeded jobs on every local core, or on a Dask cluster, with the same results either way."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

from houndlab.benches import Options
from plumehound.errors import InputError

Result = TypeVar("Result")


def run_jobs(function: Callable[..., Result], jobs: Sequence[tuple], options: Options) -> list[Result]:
    """`function(*job)` for each job, in order."""
    results = dict(as_finished(function, jobs, options))
    return [results[index] for index in range(len(jobs))]


def as_finished(
    function: Callable[..., Result], jobs: Sequence[tuple], options: Options
) -> Iterator[tuple[int, Result]]:
    """(index, result) of each job as it ends, with progress at every tenth."""
    finished = (
        _on_cluster(function, jobs, options.scheduler) if options.scheduler else _locally(function, jobs)
    )
    for done, item in enumerate(finished, 1):
        yield item
        if done * 10 // len(jobs) > (done - 1) * 10 // len(jobs):
            options.progress(f"{done} of {len(jobs)} done")


def _numbered(index: int, function: Callable[..., Result], job: tuple) -> tuple[int, Result]:
    return index, function(*job)


def _locally(function: Callable[..., Any], jobs: Sequence[tuple]) -> Any:
    parallel = Parallel(n_jobs=-1, return_as="generator_unordered")
    return parallel(delayed(_numbered)(index, function, job) for index, job in enumerate(jobs))


def _on_cluster(function: Callable[..., Any], jobs: Sequence[tuple], scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask: run ./run setup cluster, or pip install ".[cluster]".'
        ) from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {scheduler}; check the address."
        ) from error
    with client:
        futures = client.map(_numbered, range(len(jobs)), [function] * len(jobs), jobs, pure=False)
        for _, result in as_completed(futures, with_results=True):
            yield result
