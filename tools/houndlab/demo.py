"""The whole system against a simulated leak: broker, firmware processes, station and world, in lockstep."""

import secrets
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from houndlab.hil.boards import piped_board
from houndlab.hil.rig import Rig, Setup, equipped
from houndlab.runtimes import Progress, firmware_runtime
from houndlab.scenarios import demo_scenario
from plumehound.fleet.warm_up import warm_up
from plumehound.recording.log import LogWriter
from plumehound.recording.picture import draw_search
from plumehound.records import Estimate, Point

_ARMING_S = 30


@dataclass(frozen=True)
class DemoOptions:
    seed: int = 0
    folder: Path = Path("runs")
    broker: tuple[str, int] | None = None
    autonomous: bool = False
    link_loss_at_s: float | None = None
    link_loss_s: float = 30.0


@dataclass(frozen=True)
class DemoResult:
    estimate: Estimate
    decided_by: str  # "station", or the robot whose own search gave the answer
    truth_m: Point
    search_s: float
    firmware_runtime: str
    log: Path
    picture: Path


def run_demo(options: DemoOptions, progress: Progress) -> DemoResult:
    goes_alone = options.autonomous or options.link_loss_at_s is not None
    scenario = equipped(
        demo_scenario(options.seed),
        # A fleet name of its own keeps the demo apart from real robots on a shared broker.
        fleet=f"demo-{secrets.token_hex(4)}",
        failsafes={"link_loss": "search" if goes_alone else "hold"},
    )
    setup = Setup(partial(piped_board, firmware_runtime(progress)), broker=options.broker)
    options.folder.mkdir(parents=True, exist_ok=True)
    warm_up(scenario.mission, progress)
    log_path = options.folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{scenario.mission.fleet}.mcap"
    with LogWriter(log_path, scenario.mission, options.seed) as log, Rig(scenario, setup, log) as rig:
        rig.arm(_ARMING_S)
        progress(f"{len(rig.units)} robots on {rig.runtime} joined the broker and armed.")
        search_s = _search(rig, options, progress)
        decided_by, estimate = _answer(rig, options.autonomous)
        rig.station.stop()
        rig.run(5, lambda: not rig.station.unconfirmed_stops)
    truth_m = scenario.scene.release.x_m, scenario.scene.release.y_m
    picture = log_path.with_suffix(".png")
    draw_search(rig.station.search, picture, truth_m)
    return DemoResult(estimate, decided_by, truth_m, search_s, rig.runtime, log_path, picture)


def _search(rig: Rig, options: DemoOptions, progress: Progress) -> int:
    (rig.station.start_alone if options.autonomous else rig.station.start)()
    second, cut_s = 0, options.link_loss_at_s
    limit_s = rig.scenario.scene.duration_s - _ARMING_S - 5
    while second < limit_s and _answer(rig, options.autonomous)[1].status == "uncertain":
        is_cut = cut_s is not None and cut_s <= second < cut_s + options.link_loss_s
        if is_cut != bool(rig.up.loss):
            progress(
                f"{second:4} s  "
                + ("The link is cut; the robots search alone." if is_cut else "The link is back.")
            )
        rig.up.loss = rig.down.loss = float(is_cut)
        rig.run(1)
        if rig.station.search_error:
            raise rig.station.search_error
        second += 1
        if second % 10 == 0:
            progress(f"{second:4} s  {_answer(rig, options.autonomous)[1]}")
    rig.up.loss = rig.down.loss = 0.0
    return second


def _answer(rig: Rig, autonomous: bool) -> tuple[str, Estimate]:
    if not autonomous:
        return "station", rig.station.search.estimate()
    own = [(name, view.estimate) for name, view in rig.station.views(rig.now_s).items() if view.estimate]
    return min(own, key=lambda one: (one[1].status != "found", one[1].radius95_m))
