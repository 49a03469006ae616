"""Where the formation's centre goes: explore, climb to a peak, stay on it, and explore again."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from plumehound.kernels import Array
from plumehound.mapping.atlas import Atlas
from plumehound.mapping.climbing import MOVES, Policy, policy_state
from plumehound.mapping.clouds import Cloud
from plumehound.mapping.cooperative import CooperativeFilter, DiffusionIdentifier
from plumehound.mapping.exploration import Explorer
from plumehound.mapping.formation import Formation
from plumehound.mapping.history import STEP_S
from plumehound.mapping.site import Site

_STAY = MOVES[-1]
_STATIONARY_DEVIATIONS = 0.3
_SURE_ENOUGH = 0.05  # relative standard error of diffusion and drift
_STUCK_STEPS = 30


class Path(Protocol):
    """A fixed way to drive, for comparison."""

    def __call__(self, formation: Formation) -> Array: ...


@dataclass
class Visit:
    """One climb to a cloud's peak, and what the paper's local estimators made of it."""

    cloud: Cloud
    smelled_at: Array
    deadline_s: float
    filter: CooperativeFilter
    identifier: DiffusionIdentifier = field(default_factory=DiffusionIdentifier)
    stationary: tuple[float, Array] | None = None  # since when, and where the peak was then
    drift_mps: tuple[float, float] | None = None  # known once the stay is over


class Pilot:
    def __init__(self, site: Site, atlas: Atlas, formation: Formation, policy: Policy, seed: int) -> None:
        self.explorer = Explorer(site, np.random.default_rng(seed))
        self.visits: dict[Cloud, Visit] = {}
        self.mode = "exploring"
        self._site, self._atlas, self._formation, self._policy = site, atlas, formation, policy
        self._visit: Visit | None = None
        self._revisited: set[Cloud] = set()
        self._progress = (formation.centre, 0)

    def sense(self, places: Array, gas: Array, now_s: float) -> None:
        """One step's measurements. The other clouds are subtracted, so that they attract nobody twice."""
        if len(places) >= 3:
            self.explorer.sweep(places.sum(axis=0) / len(places))
        if (visit := self._visit) and len(places):
            cloud, atlas = visit.cloud, self._atlas
            own = gas - sum(other.at(places, now_s) for other in atlas.clouds if other is not cloud)
            visit.filter.update(places, own, atlas.noise, STEP_S, cloud.diffusion_m2ps, cloud.drift_mps)
            if visit.stationary:
                visit.identifier.update(visit.filter, STEP_S, cloud.drift_mps)

    def move(self, now_s: float) -> Array:
        centre, clouds = self._formation.centre, self._atlas.clouds
        if self._visit and self._visit.cloud not in clouds:
            self._visit = None
        if not self._visit and (new := [cloud for cloud in clouds if cloud not in self.visits]):
            cloud = min(new, key=lambda one: math.dist(one.centre(now_s), centre))
            way_m = math.dist(cloud.centre(now_s), centre) + 2 * self._site.cloud_radius_m
            deadline_s = now_s + 2 * STEP_S * way_m / self._site.move_m
            self._visit = Visit(cloud, centre, deadline_s, CooperativeFilter(self._site.scale_m))
        if self._visit:
            return self._climb(self._visit, now_s)
        if not self.explorer.is_done:
            return self._explore(centre)
        return self._revisit(centre, now_s)

    def _climb(self, visit: Visit, now_s: float) -> Array:
        local, formation, cloud = visit.filter, self._formation, visit.cloud
        centre, deviation_m = formation.centre, cloud.deviation_m(now_s)
        smells = local.value > 3 * self._atlas.threshold
        peak_at = centre + local.gradient * deviation_m**2 / local.value if smells else cloud.centre(now_s)
        near_m = max(_STATIONARY_DEVIATIONS * deviation_m, self._site.move_m)
        if not visit.stationary and math.dist(formation.reachable(peak_at), centre) < near_m:
            visit.stationary = now_s, peak_at
        if visit.stationary and now_s - visit.stationary[0] >= self._site.table.dwell_s:
            east, north = (peak_at - visit.stationary[1]) / (now_s - visit.stationary[0])
            visit.drift_mps = float(east), float(north)
            self.explorer.found(centre, math.dist(centre, visit.smelled_at))
        if visit.drift_mps or (now_s > visit.deadline_s and not visit.stationary):
            self.visits[cloud], self._visit = visit, None
            return self.move(now_s)
        self.mode = "stationary" if visit.stationary else "climbing"
        if not smells or self._is_stuck(centre):
            return formation.lattice_move(cloud.centre(now_s))
        return MOVES[self._policy(policy_state(local, self._atlas.threshold, self._site.scale_m))]

    def _explore(self, centre: Array) -> Array:
        self.mode = "exploring"
        move = self._formation.lattice_move(self.explorer.target(centre))
        if not move.any() or self._is_stuck(centre):
            self.explorer.give_up()
            self._progress = centre, 0
        return move

    def _revisit(self, centre: Array, now_s: float) -> Array:
        """A second look, minutes after the first, settles drift and diffusion."""
        doubtful = [
            cloud
            for cloud in self._atlas.clouds
            if cloud not in self._revisited
            and max(cloud.diffusion_error, cloud.drift_error_mps / (math.hypot(*cloud.drift_mps) + 1e-9))
            > _SURE_ENOUGH
        ]
        if not doubtful:
            self.mode = "done"
            return _STAY
        self.mode = "revisiting"
        cloud = min(doubtful, key=lambda one: math.dist(one.centre(now_s), centre))
        move = self._formation.lattice_move(cloud.centre(now_s))
        if not move.any() or self._is_stuck(centre):
            self._revisited.add(cloud)
            self._progress = centre, 0
        return move

    def _is_stuck(self, centre: Array) -> bool:
        since, steps = self._progress
        self._progress = (
            (centre, 0) if math.dist(since, centre) > 3 * self._site.move_m else (since, steps + 1)
        )
        return self._progress[1] > _STUCK_STEPS
