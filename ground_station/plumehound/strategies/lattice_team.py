"""What the strategies on an isotropic belief share: the belief, and a consensus on the next moves."""

import numpy as np

from plumehound.belief.isotropic import IsotropicBelief
from plumehound.belief.particles import Cloud
from plumehound.belief.timeline import Update
from plumehound.kernels import Array
from plumehound.navigation import LATTICE
from plumehound.strategies.base import Context
from plumehound.strategies.candidates import TABLE_ROWS, Objective, tabulate
from plumehound.strategies.consensus import EXACT_TEAM, agree


class LatticeTeam:
    moves_are_cleared = True

    def __init__(self, context: Context, belief: IsotropicBelief) -> None:
        self.context = context
        self.belief = belief
        robots, count = len(context.mission.robots), len(self.belief.weights)
        self._tables = np.zeros((robots, len(LATTICE), TABLE_ROWS, count), np.float32)
        self._scratch = np.zeros((2 ** (min(robots, EXACT_TEAM) - 1), 2, count), np.float32)
        self._places = np.full((robots, len(LATTICE), 2), np.nan)
        self._tabulated = belief.particles, belief.model
        self._robots = np.arange(robots)

    def absorb(self, update: Update) -> None:
        self.belief.absorb(update)

    def cloud(self) -> Cloud:
        return self.belief.cloud()

    def best_moves(self, objective: Objective, active: Array) -> Array:
        """The measure and alpha of `objective` must be the same in every call."""
        belief, context = self.belief, self.context
        moves, is_open = context.navigator.lattice_moves(context.timeline.positions)
        is_open &= active[:, None]
        if self._tabulated[0] is not belief.particles or self._tabulated[1] != belief.model:
            self._tabulated = belief.particles, belief.model
            self._places[:] = np.nan
        slots, scalars = tabulate(
            belief.particles,
            belief.weights,
            belief.model,
            moves,
            belief.origin,
            objective,
            self._tables,
            self._places,
        )
        chosen = agree(
            self._tables,
            slots,
            scalars,
            belief.weights,
            moves,
            is_open,
            context.mission.spacing_m,
            objective,
            self._scratch,
        )
        return moves[self._robots, chosen]
