"""Logs of simulated robots, as a user's own logger would have written them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from houndlab.scenarios import Scenario
from houndsim.plumes import STEP_S
from houndsim.world import World

_HEADER = "time_s,sensor,x_m,y_m,concentration,wind_speed_mps,wind_from_deg"
_LANES = 9


def write_survey(scenario: Scenario, path: Path) -> None:
    """The team drives north-south lanes over the whole area at 1 m/s, whatever it smells."""
    scene, names = scenario.scene, list(scenario.mission.robots)
    left, bottom, right, top = scene.bounds_m
    lanes = np.repeat(np.linspace(right - 1, left + 1, _LANES), 2)
    ends = np.resize([bottom + 1, top - 1, top - 1, bottom + 1], len(lanes))
    along_m = np.append(0, np.cumsum(np.hypot(np.diff(lanes), np.diff(ends))))
    duration_s = min(max(along_m[-1] / len(names), 240), scene.duration_s)
    times_s = np.arange(1, duration_s / STEP_S) * STEP_S
    driven_m = times_s[:, None] + np.arange(len(names)) * along_m[-1] / len(names)
    driven_m = along_m[-1] - np.abs(driven_m % (2 * along_m[-1]) - along_m[-1])
    places = np.stack([np.interp(driven_m, along_m, lanes), np.interp(driven_m, along_m, ends)], axis=-1)
    measured: NDArray = World(scene, places[0], scenario.seed).advance(places)
    stride = round(1 / STEP_S) // scenario.reading_hz
    lines = [_HEADER]
    for time_s, rows in zip(times_s[stride - 1 :: stride], measured[stride - 1 :: stride], strict=True):
        for name, one, (x_m, y_m, gas, speed, bearing) in zip(names, scene.instruments, rows, strict=True):
            wind = f"{speed:.2f},{bearing:.1f}" if one.has_anemometer else ","
            lines.append(f"{time_s:.2f},{name},{x_m:.2f},{y_m:.2f},{gas:.4f},{wind}")
    path.write_text("\n".join(lines) + "\n")
