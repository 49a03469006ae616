from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from houndcli.output import JsonFlag, OutFolder, Seed, answer, progress
from houndlab import benches
from plumehound.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(bench)


def bench(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(benches.names())}.")],
    seed: Seed = 0,
    count: Annotated[
        int | None, typer.Option(min=1, help="Searches or cases, instead of the default.")
    ] = None,
    out: OutFolder = Path("runs"),
    scheduler: Annotated[str | None, typer.Option(help="Address of a Dask scheduler to run on.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the figures that the docs quote."""
    if name not in benches.names():
        raise InputError(f"There is no benchmark {name!r}; choose one of {', '.join(benches.names())}.")
    options = benches.Options(seed, count, out, scheduler, progress)
    report: benches.Report = import_module(f"{benches.__name__}.{name}").run(options)
    tables = [*report.tables, benches.Table("Figures", ("figure", "value"), list(report.figures.items()))]
    text = "\n\n".join(map(_markdown, tables))
    if as_json:
        progress(text)
    answer(as_json, {"bench": name, "seed": seed, "figures": report.figures}, text)


def _markdown(table: benches.Table) -> str:
    cells = [
        [f"{cell:.4g}" if isinstance(cell, float) and abs(cell) < 1e4 else str(cell) for cell in row]
        for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
    return "\n".join([table.title, "", *lines])
