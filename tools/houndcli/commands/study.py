from pathlib import Path
from typing import Annotated

import typer

from houndcli.options import DEFAULT_MISSION, MissionPath, Scheduler
from houndcli.output import JsonFlag, Seed, answer, markdown, progress

_VARY = (
    "A key and its values; repeat it to cross several. Any mission key (strategy=auto,cgr), a key of every "
    "robot (sensor=mox,pid), the team's size (robots=1,2,3), wind=1,3 in m/s, or world.KEY."
)


def register(app: typer.Typer) -> None:
    app.command()(study)


def study(
    path: MissionPath = DEFAULT_MISSION,
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=A,B", help=_VARY)] = None,
    runs: Annotated[int, typer.Option(min=1, help="Searches for each combination.")] = 100,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="The study's folder; by default its own in runs/.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Simulate many searches on your site: how many robots, and how long? Run it again to resume."""
    from houndlab.benches import Options, Table
    from houndlab.study.running import run_study
    from houndlab.study.sweep import parse_axes

    axes = parse_axes(vary or [])
    done = run_study(path, axes, runs, out, Options(seed, scheduler=scheduler, progress=progress))
    figures = [result.figures() for result in done.results]
    rows = [
        [*result.values.values(), *(one.text(0 if name.endswith("_s") else 2) for name, one in each.items())]
        for result, each in zip(done.results, figures, strict=True)
    ]
    title = f"{runs} searches a setting, with 95% intervals. Times are those of the successes."
    written = "\n".join(f"{name.capitalize()}: {file}" for name, file in done.files.items())
    fields = {"settings": [result.summary_row() for result in done.results], "resumed": done.resumed}
    answer(as_json, fields | done.files, f"{markdown(Table(title, [*axes, *figures[0]], rows))}\n\n{written}")
