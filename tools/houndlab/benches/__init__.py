"""Benchmarks. `plumehound bench NAME` calls `run(options) -> Report` in the module NAME of this package."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import iter_modules


@dataclass(frozen=True)
class Options:
    seed: int = 0
    count: int | None = None  # searches, episodes or cases; each benchmark has its own default
    out: Path = Path("runs")  # where pictures go
    scheduler: str | None = None  # a Dask scheduler, instead of the local cores
    progress: Callable[[str], None] = lambda _: None


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Report:
    figures: dict[str, float]
    tables: list[Table] = field(default_factory=list)


def names() -> list[str]:
    return [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]


def data_folder() -> Path | None:
    """The public measurements that the docs list, which are no part of the project."""
    folder = os.environ.get("PLUMEHOUND_DATA")
    return Path(folder) if folder and Path(folder).is_dir() else None
