"""`auto` in studies, whose sensors count the hits of an isotropic plume: exact inference, and no dawdling."""

import numpy as np

from plumehound.belief.counting import CountingBelief
from plumehound.kernels import Array
from plumehound.records import Estimate
from plumehound.strategies.base import VISIT_M, Context
from plumehound.strategies.candidates import ENTROPY_DROP
from plumehound.strategies.lattice_team import LatticeTeam

_NATS_PER_M = 0.008  # what a metre nearer the source is worth
_CONFIDENCE = 0.997  # a search offers many chances to stop early, and each carries this doubt


class KnownPlume(LatticeTeam):
    def __init__(self, context: Context) -> None:
        self._counting = CountingBelief(context.mission, context.timeline, context.rng)
        super().__init__(context, self._counting)

    def targets(self, active: Array) -> Array:
        return self.best_moves((ENTROPY_DROP, 0.5, 0.0, _NATS_PER_M), active)

    def estimate(self) -> Estimate:
        x_m, y_m, radius_m = self.belief.summary()
        confirm_radius_m = self.context.mission.confirm_radius_m
        found = (
            radius_m <= confirm_radius_m
            and self.belief.mass_within(confirm_radius_m, x_m, y_m) >= _CONFIDENCE
            and np.hypot(*(self._counting.history[:, :2] + self.belief.origin - (x_m, y_m)).T).min()
            <= VISIT_M
        )
        return Estimate("found" if found else "uncertain", x_m, y_m, radius_m)
