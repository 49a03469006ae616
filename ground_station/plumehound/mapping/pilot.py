"""Where the formation's centre goes: explore, climb to a peak, stay on it, and explore again."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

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
_PINNED_DEVIATIONS = 1.2  # error of a cloud's predicted place, once the formation has driven...
_AWAY_SCALES = 17  # ...this many of a cloud's expected deviations
_STEERED_RADII = 2.0  # farther from the peak, the formation is too wide for the filter's gradient
_STUCK_STEPS = 30


class Path(Protocol):
    """A fixed way to drive, for comparison: the next move and the formation's radius."""

    def __call__(self, formation: Formation) -> tuple[Array, float]: ...


@dataclass
class Visit:
    """One climb toward a cloud's peak."""

    cloud: Cloud
    is_first: bool
    smelled_at: Array
    deadline_s: float
    filter: CooperativeFilter
    identifier: DiffusionIdentifier = field(default_factory=DiffusionIdentifier)
    stationary: tuple[float, Array] | None = None  # since when, and where the peak was then


class Stay(NamedTuple):
    """What the local estimators made of the time on a peak."""

    drift_mps: tuple[float, float]
    diffusion_m2ps: float


class Pilot:
    def __init__(self, site: Site, atlas: Atlas, formation: Formation, policy: Policy, seed: int) -> None:
        self.explorer = Explorer(site, np.random.default_rng(seed))
        self.stays: dict[Cloud, Stay] = {}
        self.mode = "exploring"
        self._site, self._atlas, self._formation, self._policy = site, atlas, formation, policy
        self._visit: Visit | None = None
        self._visits: Counter[Cloud] = Counter()
        self._progress = (formation.centre, 0)

    def sense(self, places: Array, gas: Array, now_s: float) -> None:
        """One step's measurements. The other clouds are subtracted, so that they attract nobody twice."""
        for place in places:
            self.explorer.sweep(place)
        if (visit := self._visit) and len(places):
            cloud, atlas = visit.cloud, self._atlas
            own = gas - sum(other.at(places, now_s) for other in atlas.clouds if other is not cloud)
            visit.filter.update(places, own, atlas.noise, STEP_S, cloud.diffusion_m2ps, cloud.drift_mps)
            if visit.stationary:
                visit.identifier.update(visit.filter, STEP_S, cloud.drift_mps)

    def move(self, now_s: float) -> tuple[Array, float]:
        """One of the nine moves, and the radius that the formation should take."""
        if not self._visit or self._visit.cloud not in self._atlas.clouds:
            self._visit = self._next_visit(now_s)
        visit, centre = self._visit, self._formation.centre
        if not visit:
            self.mode = "done" if self.explorer.is_done else "exploring"
            return _STAY if self.explorer.is_done else self._explore(centre), self._site.spread_radius_m
        peak_at = visit.cloud.centre(now_s)
        move = self._climb(visit, centre, now_s)
        if self._is_over(visit, now_s):
            if visit.is_first:
                self.explorer.found(math.dist(peak_at, visit.smelled_at))
            self._visits[visit.cloud] += 1
            self._visit = None
            return self.move(now_s)
        self.mode = "stationary" if visit.stationary else "climbing" if visit.is_first else "revisiting"
        # The robot in front reaches the peak first, and the others close in on it.
        return move, min(math.dist(self._formation.reachable(peak_at), centre), self._site.spread_radius_m)

    def _next_visit(self, now_s: float) -> Visit | None:
        """New clouds come first. A second look, minutes later, settles drift and diffusion."""
        clouds, centre = self._atlas.clouds, self._formation.centre
        due = [cloud for cloud in clouds if not self._visits[cloud]]
        if not due and self.explorer.is_done:
            due = [cloud for cloud in clouds if self._visits[cloud] == 1]
        if not due:
            return None
        cloud = min(due, key=lambda one: math.dist(one.centre(now_s), centre))
        way_m = math.dist(cloud.centre(now_s), centre) + 2 * self._site.cloud_radius_m
        deadline_s = now_s + 2 * STEP_S * way_m / self._site.move_m
        smelled_at = min(self._formation.positions, key=lambda at: math.dist(at, cloud.centre(now_s)))
        is_first = not self._visits[cloud]
        return Visit(cloud, is_first, smelled_at.copy(), deadline_s, CooperativeFilter(self._site.scale_m))

    def _climb(self, visit: Visit, centre: Array, now_s: float) -> Array:
        local, formation, cloud = visit.filter, self._formation, visit.cloud
        deviation_m, fitted_at = cloud.deviation_m(now_s), cloud.centre(now_s)
        smells = local.value > 3 * self._atlas.threshold
        peak_at = centre + local.gradient * deviation_m**2 / local.value if smells else fitted_at
        gap_m, fitted_gap_m = (math.dist(formation.reachable(at), centre) for at in (peak_at, fitted_at))
        near_m = max(_STATIONARY_DEVIATIONS * deviation_m, self._site.move_m)
        if not visit.stationary and gap_m < near_m and fitted_gap_m < deviation_m:
            visit.stationary = now_s, peak_at
        if visit.stationary and self._is_over(visit, now_s):
            east, north = (peak_at - visit.stationary[1]) / (now_s - visit.stationary[0])
            self.stays[cloud] = Stay((float(east), float(north)), visit.identifier.diffusion_m2ps)
        if (
            not smells
            or fitted_gap_m > _STEERED_RADII * self._site.formation_radius_m
            or self._is_stuck(centre)
        ):
            return formation.lattice_move(fitted_at)
        return MOVES[self._policy(policy_state(local, self._atlas.threshold, self._site.scale_m))]

    def _is_over(self, visit: Visit, now_s: float) -> bool:
        """A first visit may end short of the peak: clouds that nobody has smelled matter more."""
        if visit.stationary:
            return now_s - visit.stationary[0] >= self._site.table.dwell_s
        later_s = now_s + _AWAY_SCALES * STEP_S * self._site.scale_m / self._site.move_m
        is_pinned = visit.cloud.centre_error_m(later_s) < _PINNED_DEVIATIONS * visit.cloud.deviation_m(now_s)
        return now_s > visit.deadline_s or (visit.is_first and is_pinned)

    def _explore(self, centre: Array) -> Array:
        move = self._formation.lattice_move(self.explorer.target(centre))
        if not move.any() or self._is_stuck(centre):
            self.explorer.give_up()
            self._progress = centre, 0
        return move

    def _is_stuck(self, centre: Array) -> bool:
        since, steps = self._progress
        self._progress = (
            (centre, 0) if math.dist(since, centre) > 3 * self._site.move_m else (since, steps + 1)
        )
        return self._progress[1] > _STUCK_STEPS
