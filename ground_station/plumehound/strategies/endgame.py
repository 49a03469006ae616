"""The last metres: send a robot just upwind of the estimate, and decide when the source is found."""

import math

import numpy as np

from plumehound.belief import evidence as ev
from plumehound.belief.confirmation import inspect
from plumehound.belief.traced import TracedBelief
from plumehound.kernels import Array
from plumehound.records import Estimate
from plumehound.strategies.base import VISIT_M, Context

_LOOK_BACK_S = 40
_PROBE_FROM_M = 6.0  # a team starts probing once the belief's radius is this small
_PROBE_M, _WEAVE_M = 2.2, 0.7
_CLEAR_GAS = 4.0
_CLEANER_NATS = 2.5
# A drifting clump of old gas looks like a source, until this much air has gone past.
_PASSING_AIR_M = 5.2
_SMOOTH_SCATTER = 0.35  # those two are for a smooth plume, and grow with the scatter that is inferred
# In still air, or against a fence, there is no upwind to probe. Lasting, strong gas must do instead.
_LASTING_S, _STRONG_GAS = 30.0, 16.0
_STALLED_S = 12.0
_LULL = 0.4
_MARGIN = 0.85  # stopping at a 95% radius equal to the limit would miss the limit one time in twenty


class Endgame:
    def __init__(self, context: Context, belief: TracedBelief) -> None:
        self._context = context
        self._belief = belief
        self._settled_at, self._settled_s = (math.inf, math.inf), 0.0
        self._wants_probe = False
        self.declared: Estimate | None = None
        inspect(np.zeros((0, ev.ROW_SIZE), np.float32), 0.0, 0.0, 0.0)  # compiles now, not beside the source

    def review(self) -> None:
        """Call after each change of the belief. A declaration stands until the belief rules it out."""
        timeline, confirm_radius_m = self._context.timeline, self._context.mission.confirm_radius_m
        x_m, y_m, radius_m = self._belief.region
        if self.declared and math.dist((self.declared.x_m, self.declared.y_m), (x_m, y_m)) > 2 * radius_m:
            self.declared = None
        if math.dist(self._settled_at, (x_m, y_m)) > 0.5 * confirm_radius_m:
            self._settled_at, self._settled_s = (x_m, y_m), timeline.now_s
        self._wants_probe = False
        if radius_m < max(_PROBE_FROM_M, 1.2 * confirm_radius_m):
            self._review_closely(x_m, y_m, radius_m)

    def _review_closely(self, x_m: float, y_m: float, radius_m: float) -> None:
        timeline, belief = self._context.timeline, self._belief
        confirm_radius_m, robots = self._context.mission.confirm_radius_m, len(timeline.robots)
        wind_mps = math.hypot(*timeline.wind(5))
        if wind_mps < _LULL * math.hypot(*timeline.wind(90)) - 0.05:  # in a lull, gas pools anywhere
            self._settled_s = timeline.now_s
        x, y = (x_m, y_m) - belief.origin
        nearest_m, gas, cleaner = inspect(belief.rows[-_LOOK_BACK_S * robots :], x, y, belief.log_gain())
        settled_for_s = timeline.now_s - self._settled_s
        stalled = settled_for_s > _STALLED_S and gas > _CLEAR_GAS and not self.declared
        if stalled and belief.is_at_the_edge():
            belief.look_beyond()
            self._settled_s = timeline.now_s
            return
        roughness = min(max(belief.scatter() / _SMOOTH_SCATTER, 0.9), 2.2)
        is_cleaner = cleaner > _CLEANER_NATS * roughness**1.5
        # A lone robot has to see the gas first, and then take turns between the two sides.
        its_turn = radius_m < 1.2 * confirm_radius_m and gas > _CLEAR_GAS and settled_for_s % 12 < 6
        in_a_team = timeline.heard_within(10).sum() > 1
        self._wants_probe = not is_cleaner and (its_turn or in_a_team)
        if radius_m > _MARGIN * confirm_radius_m or nearest_m > VISIT_M - ev.PEAK_M or gas <= _CLEAR_GAS:
            return
        begins_here = is_cleaner and settled_for_s * wind_mps >= _PASSING_AIR_M * roughness
        lasts = settled_for_s > _LASTING_S * max(_STRONG_GAS / gas, 1.0)
        if begins_here or (lasts and cleaner >= 0):
            self.declared = Estimate("found", x_m, y_m, radius_m)

    def send_probe(self, targets: Array, active: Array, forecast: Array) -> None:
        if self._wants_probe:
            upwind = forecast[ev.PATH + ev.LEG_DX : ev.PATH + ev.LEG_DY + 1]
            # It weaves, so as to cut a thin plume that passes to one side.
            aside_m = _WEAVE_M * (1 if self._context.timeline.elapsed_s % 6 < 3 else -1)
            probe = self._belief.region[:2] + _PROBE_M * upwind + aside_m * upwind[::-1] * (-1, 1)
            distances = np.where(active, np.hypot(*(self._context.timeline.positions - probe).T), np.inf)
            if distances.min() < 4 * _PROBE_M:
                targets[distances.argmin()] = probe
