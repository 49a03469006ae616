from dataclasses import asdict
from typing import Annotated

import typer

from houndcli.options import Gas, Headless, LogPath, PagePort, Unit, show_page
from houndcli.output import JsonFlag, answer, progress


def register(app: typer.Typer) -> None:
    app.command()(replay)


def replay(
    log: LogPath,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the mission.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31, help="Instead of the run's.")] = None,
    gas: Gas = None,
    unit: Unit = None,
    play: Annotated[bool, typer.Option("--play", help="Then play it in the station's page.")] = False,
    port: PagePort = 0,
    headless: Headless = False,
    as_json: JsonFlag = False,
) -> None:
    """Reproduce a run's estimate from its log, or estimate again with other settings."""
    from plumehound.recording import run as runs
    from plumehound.recording.reader import LogReader
    from plumehound.recording.settings import with_settings

    reader = LogReader(log)
    run = runs.replay(reader, with_settings(reader.header, settings or [], seed))
    rate = runs.release_rate(run, gas, unit)
    for warning in run.warnings:
        progress(f"{log}: {warning}")
    fields = asdict(run.estimate) | {"rate_gps": rate.gps, "rate95_gps": rate.interval_gps}
    fields |= {"exact": run.is_exact, "logged": run.logged and asdict(run.logged), "ending": reader.ending}
    fields |= {"readings": len(run.columns["time_s"]), "sources": list(map(asdict, run.overlay.sources))}
    verdict = "Every estimate came out as in the run." if run.is_exact else f"The run said: {run.logged}"
    answer(as_json, fields, f"{run.overlay.answer or run.estimate}\n{rate.text}\n{verdict}")
    if play:
        from plumehound.web.playback import Playback
        from plumehound.web.server import Page

        playback = Playback(log, run.header)
        with Page(port=port) as page:
            show_page(page.url, headless, "Ctrl-C ends the replay.")
            playback.show(page)
