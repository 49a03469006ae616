import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from houndcli.output import JsonFlag, OutFolder, Seed, answer, progress
from plumehound.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    seed: Seed = 0,
    out: OutFolder = Path("runs"),
    broker: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Use this MQTT broker.")] = None,
    autonomous: Annotated[
        bool, typer.Option("--autonomous", help="The robots search on their own filter and policy.")
    ] = False,
    link_loss_at: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Cut every link this far into the search.")
    ] = None,
    link_loss_for: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Length of that cut.")] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Run the whole system against a simulated leak."""
    from houndlab.demo import DemoOptions, run_demo

    address = broker_address(broker) if broker else None
    result = run_demo(DemoOptions(seed, out, address, autonomous, link_loss_at, link_loss_for), progress)
    estimate, (true_x_m, true_y_m) = result.estimate, result.truth_m
    error_m = math.dist(result.truth_m, (estimate.x_m, estimate.y_m))
    fields = asdict(estimate) | {"true_x_m": true_x_m, "true_y_m": true_y_m, "search_s": result.search_s}
    fields |= {"firmware_runtime": result.firmware_runtime, "log": result.log, "picture": result.picture}
    fields["decided_by"] = result.decided_by
    answer(
        as_json,
        fields,
        f"{estimate}\nThe true source is at x = {true_x_m:.1f} m, y = {true_y_m:.1f} m, "
        f"{error_m:.1f} m away.\n"
        f"The search took {result.search_s:.0f} simulated seconds; "
        f"the firmware ran on {result.firmware_runtime}.\n"
        f"Log: {result.log}\nPicture: {result.picture}",
    )
    if not headless:
        typer.launch(str(result.picture))


def broker_address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(text if "//" in text else f"mqtt://{text}")
        if parts.hostname and parts.scheme == "mqtt":
            return parts.hostname, parts.port or 1883
    except ValueError:
        pass
    raise InputError(f"--broker: {text!r} is not an address; write HOST:PORT, such as 127.0.0.1:1883.")
