"""The default strategy: sweep until gas is met, home in on it, and confirm the source on the spot."""

import math

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.belief.coverage import Coverage
from plumehound.belief.particles import Cloud
from plumehound.belief.timeline import Update
from plumehound.belief.traced import PARTICLES, TracedBelief
from plumehound.kernels import Array
from plumehound.records import Estimate
from plumehound.strategies.base import VISIT_M, Context, Strategy
from plumehound.strategies.homing import homing_targets
from plumehound.strategies.known_plume import KnownPlume
from plumehound.strategies.sweep import sweep_targets

_MEMORY_S = 120
_COLD_TRAIL_S = 60.0
_UNSEARCHED = 0.05
TUNE = np.array([2.0, 0.1, 0.5, 0.5, 1.0])


def build(context: Context) -> Strategy:
    mission = context.mission
    if mission.plume and all(robot.sensor.kind == "hits" for robot in mission.robots.values()):
        return KnownPlume(context)
    return Auto(context)


class Auto:
    def __init__(self, context: Context) -> None:
        self._context = context
        mission = context.mission
        polygon = np.array(mission.area.polygon_m)
        kinds = [robot.sensor.kind for robot in mission.robots.values()]
        self._tracer = ev.Tracer(context.timeline, mission.area.bounds_m, kinds)
        self._coverage = Coverage(polygon, self._tracer.origin)
        self._belief = TracedBelief(self._tracer, polygon, mission.particles or PARTICLES, context.rng)
        self._tracking = False
        self._whiff_s = -math.inf
        self._floors = np.zeros(len(kinds))
        self._targets = context.timeline.positions.copy()

    def absorb(self, update: Update) -> None:
        now_s = self._context.timeline.now_s
        if not len(update.samples):
            return
        rows = self._tracer.rows(update.samples, now_s)
        self._floors[update.samples[:, 0]] = rows[:, ev.LOG_THRESHOLD]
        whiffed = rows[:, ev.IS_WHIFF].any()
        if whiffed:
            self._whiff_s = now_s
        if self._tracking and now_s - self._whiff_s > _COLD_TRAIL_S:
            self._tracking = False
        if self._tracking:
            self._belief.add(rows, _MEMORY_S * len(self._floors))
        else:
            self._coverage.add(rows)
            if whiffed:
                self._belief.fit(self._tracer.rows(self._tracer.recent(_MEMORY_S // 2), now_s))
                self._tracking = True

    def targets(self, active: Array) -> Array:
        timeline, navigator, tracer = self._context.timeline, self._context.navigator, self._tracer
        if self._tracking:
            return homing_targets(
                self._belief.particles, self._belief.weights, tracer.forecast(), self._floors,
                timeline.positions, navigator.speeds, active, navigator.walls, tracer.origin,
                self._context.rng.random(), TUNE,
            )  # fmt: skip
        east, north = timeline.wind(20)
        angle = math.atan2(-north, -east)
        self._targets = sweep_targets(
            self._coverage.cells, self._coverage.missed, timeline.positions, active, self._targets,
            (math.cos(angle), math.sin(angle)), navigator.walls, tracer.origin,
            2 * float(tracer.half_size.max()),
        )  # fmt: skip
        return self._targets

    def estimate(self) -> Estimate:
        if not self._tracking:
            covered = self._coverage.unsearched() < _UNSEARCHED
            return Estimate("no_source" if covered else "uncertain", *self._coverage.summary())
        x, y, radius = self._belief.summary
        radius = math.hypot(1.2 * radius, 0.7)
        places = self._belief.rows[:, ev.PATH : ev.PATH + 2] + self._tracer.origin
        found = radius <= self._context.mission.confirm_radius_m and (
            np.hypot(*(places - (x, y)).T).min() <= VISIT_M
        )
        return Estimate("found" if found else "uncertain", x, y, radius)

    def cloud(self) -> Cloud:
        return self._belief.cloud() if self._tracking else self._coverage.cloud()
