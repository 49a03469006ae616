from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from houndcli.options import Scheduler
from houndcli.output import JsonFlag, OutFolder, Seed, answer, markdown, progress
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
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the figures that the docs quote."""
    if name not in benches.names():
        raise InputError(f"There is no benchmark {name!r}; choose one of {', '.join(benches.names())}.")
    options = benches.Options(seed, count, out, scheduler, progress)
    report: benches.Report = import_module(f"{benches.__name__}.{name}").run(options)
    tables = [*report.tables, benches.Table("Figures", ("figure", "value"), list(report.figures.items()))]
    text = "\n\n".join(map(markdown, tables))
    if as_json:
        progress(text)
    answer(as_json, {"bench": name, "seed": seed, "figures": report.figures}, text)
