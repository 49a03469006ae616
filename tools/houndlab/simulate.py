"""One search in a simulated world, through the public `Search`, with no firmware or network between."""

import math
from dataclasses import dataclass

import numpy as np

from houndlab.scenarios import Scenario
from houndsim.hits import CountingWorld
from houndsim.plumes import STEP_S
from houndsim.vehicles import drive_straight
from houndsim.world import World
from plumehound import Reading, Search


@dataclass(frozen=True)
class Outcome:
    status: str
    time_s: float
    error_m: float
    radius95_m: float
    straight_m: float  # from the nearest start to the source
    straight_s: float


def simulate(
    scenario: Scenario, search: Search | None = None, world: World | CountingWorld | None = None
) -> Outcome:
    """Decide once a second, until the search has an answer or the scene's time is up."""
    mission, scene = scenario.mission, scenario.scene
    starts = positions = np.array([robot.start_m for robot in mission.robots.values()])
    speeds = np.array([robot.speed_mps for robot in mission.robots.values()])
    world = world or World(scene, starts, scenario.seed)
    search = search or Search(mission, seed=scenario.seed)
    ticks_s = np.arange(1, round(1 / STEP_S) + 1) * STEP_S
    stride = len(ticks_s) // scenario.reading_hz
    team = [(name, one.has_anemometer) for name, one in zip(mission.robots, scene.instruments, strict=True)]
    goals, estimate, second = positions, search.estimate(), 0
    while estimate.status == "uncertain" and second < scene.duration_s:
        path = drive_straight(positions, goals, speeds, ticks_s)
        positions = path[-1]
        measured = world.advance(path)
        for tick, rows in enumerate(measured[stride - 1 :: stride].tolist(), 1):
            time_s = second + tick / scenario.reading_hz
            for (name, has_anemometer), row in zip(team, rows, strict=True):
                search.observe(Reading(name, time_s, *(row if has_anemometer else row[:3])))
        second += 1
        estimate = search.estimate()
        # Robots steer by where they believe they are.
        goals = np.array(list(search.decide().values())) + positions - measured[-1, :, :2]
    source = (scene.release.x_m, scene.release.y_m)
    distances = np.hypot(*(starts - source).T)
    error_m = math.dist(source, (estimate.x_m, estimate.y_m))
    return Outcome(
        estimate.status,
        second,
        error_m,
        estimate.radius95_m,
        float(distances.min()),
        float((distances / speeds).min()),
    )
