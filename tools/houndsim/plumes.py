"""Two unrelated plume generators. Both give the concentration and the wind at given places, step by step.

`Puffs` is a Gaussian puff model: one wind for the whole site, and puffs that grow with the distance
they have flown. `Filaments` follows Farrell et al. (2002): many thin filaments, each with its own
turbulent velocity, in a wind that has eddies and flows around obstacles.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numba
import numpy as np
from numpy.typing import NDArray

STEP_S = 0.1
_compiled = numba.njit(cache=True, fastmath=True)


@dataclass(frozen=True)
class Release:
    x_m: float
    y_m: float
    rate: float = 1.0  # 0 for clean air


class Plume(Protocol):
    def advance(self, winds: NDArray, places: NDArray) -> NDArray:
        """Take one step for each row of `winds`. `places` has shape (steps, robots, 2); the result has
        (concentration, wind east, wind north) in place of each position."""
        ...


class Puffs:
    def __init__(self, release: Release, bounds_m: NDArray, rng: np.random.Generator) -> None:
        growth, wander_m = rng.uniform(0.06, 0.16), rng.uniform(0.02, 0.15)
        self._settings = (release.x_m, release.y_m, release.rate, growth, wander_m)
        self._bounds_m = bounds_m
        self._puffs = np.zeros((6000, 3))  # x, y, distance flown
        self._count = 0
        self._rng = rng

    def advance(self, winds: NDArray, places: NDArray) -> NDArray:
        sensed, self._count = _advance_puffs(
            self._puffs,
            self._count,
            winds,
            places,
            self._settings,
            self._bounds_m,
            int(self._rng.integers(2**62)),
        )
        return sensed


class Filaments:
    def __init__(
        self,
        release: Release,
        bounds_m: NDArray,
        rng: np.random.Generator,
        speed_mps: float,
        obstacles: NDArray,
    ) -> None:
        """`obstacles` has a row (x, y, radius) for each round building."""
        stir_mps = speed_mps * rng.uniform(0.06, 0.16) + 0.03
        growth_m2ps, per_second = rng.uniform(0.005, 0.03), rng.uniform(6, 15)
        self._settings = (release.x_m, release.y_m, release.rate, stir_mps, growth_m2ps, per_second)
        # Travelling shear waves: each is free of divergence.
        wavenumber = 2 * np.pi / rng.uniform(12, 80, 4)
        angle = rng.uniform(0, 2 * np.pi, 4)
        self._eddies = np.column_stack(
            [
                wavenumber * np.cos(angle),
                wavenumber * np.sin(angle),
                rng.uniform(0, 2 * np.pi, 4),
                wavenumber * speed_mps * rng.uniform(-0.6, 0.6, 4),
                rng.uniform(0.04, 0.12, 4) / wavenumber,
            ]
        )
        self._obstacles = obstacles
        self._bounds_m = bounds_m
        self._filaments = np.zeros((8000, 7))  # x, y, age, own velocity, the wind where it is
        self._count = self._steps = 0
        self._rng = rng

    def advance(self, winds: NDArray, places: NDArray) -> NDArray:
        sensed, self._count = _advance_filaments(
            self._filaments, self._count, self._steps, winds, places, self._settings,
            self._eddies, self._obstacles, self._bounds_m, int(self._rng.integers(2**62)),
        )  # fmt: skip
        self._steps += len(winds)
        return sensed


@_compiled
def _kick(state: int) -> tuple[int, float]:
    """A unit-variance random step from a linear congruential generator: cheap, and sums are Gaussian."""
    state = state * 6364136223846793005 + 1442695040888963407
    return state, (state >> 33) * (math.sqrt(3.0) / 2**30)


@_compiled
def _drop_departed(parcels: NDArray, count: int, bounds_m: NDArray) -> int:
    kept = 0
    for i in range(1 if count > len(parcels) - 8 else 0, count):
        x, y = parcels[i, 0], parcels[i, 1]
        if bounds_m[0] - 15 < x < bounds_m[2] + 15 and bounds_m[1] - 15 < y < bounds_m[3] + 15:
            if kept != i:
                for column in range(parcels.shape[1]):
                    parcels[kept, column] = parcels[i, column]
            kept += 1
    return kept


@_compiled
def _advance_puffs(
    puffs: NDArray,
    count: int,
    winds: NDArray,
    places: NDArray,
    settings: tuple,
    bounds_m: NDArray,
    state: int,
) -> tuple[NDArray, int]:
    source_x, source_y, rate, growth, wander_m = settings
    sensed = np.zeros((len(winds), places.shape[1], 3))
    for step in range(len(winds)):
        east, north = winds[step, 0], winds[step, 1]
        if step % 10 == 0 or count > len(puffs) - 8:
            count = _drop_departed(puffs, count, bounds_m)
        if rate > 0 and count < len(puffs):
            puffs[count, 0], puffs[count, 1], puffs[count, 2] = source_x, source_y, 0.0
            count += 1
        flown = max(math.hypot(east, north), 0.3) * STEP_S
        for i in range(count):
            state, kick_x = _kick(state)
            state, kick_y = _kick(state)
            puffs[i, 0] += east * STEP_S + wander_m * math.sqrt(STEP_S) * kick_x
            puffs[i, 1] += north * STEP_S + wander_m * math.sqrt(STEP_S) * kick_y
            puffs[i, 2] += flown
            sigma = 0.25 + growth * puffs[i, 2] / math.sqrt(1.0 + 0.02 * puffs[i, 2])
            for robot in range(places.shape[1]):
                distance2 = (places[step, robot, 0] - puffs[i, 0]) ** 2 + (
                    places[step, robot, 1] - puffs[i, 1]
                ) ** 2
                if distance2 < 25.0 * sigma * sigma:
                    # A ground-level puff with its reflection, 0.6 as tall as it is wide.
                    peak = 2.0 * rate * STEP_S / ((2.0 * math.pi) ** 1.5 * 0.6 * sigma**3)
                    sensed[step, robot, 0] += peak * math.exp(-0.5 * distance2 / (sigma * sigma))
        sensed[step, :, 1], sensed[step, :, 2] = east, north
    return sensed, count


@_compiled
def _local_wind(
    x: float, y: float, time_s: float, east: float, north: float, eddies: NDArray, obstacles: NDArray
) -> tuple[float, float]:
    u, v, speed = east, north, math.hypot(east, north)
    for k in range(len(eddies)):
        wave = (
            speed
            * eddies[k, 4]
            * math.cos(eddies[k, 0] * x + eddies[k, 1] * y + eddies[k, 2] - eddies[k, 3] * time_s)
        )
        u += wave * eddies[k, 1]
        v -= wave * eddies[k, 0]
    for k in range(len(obstacles)):  # potential flow around a cylinder
        dx, dy = x - obstacles[k, 0], y - obstacles[k, 1]
        distance2 = max(dx * dx + dy * dy, obstacles[k, 2] ** 2)
        outward = 2.0 * (east * dx + north * dy) / distance2
        u += obstacles[k, 2] ** 2 / distance2 * (east - outward * dx)
        v += obstacles[k, 2] ** 2 / distance2 * (north - outward * dy)
    return u, v


@_compiled
def _advance_filaments(
    filaments: NDArray,
    count: int,
    steps_done: int,
    winds: NDArray,
    places: NDArray,
    settings: tuple,
    eddies: NDArray,
    obstacles: NDArray,
    bounds_m: NDArray,
    state: int,
) -> tuple[NDArray, int]:
    source_x, source_y, rate, stir_mps, growth_m2ps, per_second = settings
    memory = math.exp(-STEP_S / 4.0)
    forcing = stir_mps * math.sqrt(1.0 - memory * memory)
    sensed = np.zeros((len(winds), places.shape[1], 3))
    for step in range(len(winds)):
        tick = steps_done + step
        east, north, time_s = winds[step, 0], winds[step, 1], tick * STEP_S
        if tick % 10 == 0 or count > len(filaments) - 8:
            count = _drop_departed(filaments, count, bounds_m)
        due = int((tick + 1) * STEP_S * per_second) - int(tick * STEP_S * per_second)
        for _ in range(min(due, len(filaments) - count) if rate > 0 else 0):
            state, kick_x = _kick(state)
            state, kick_y = _kick(state)
            new = filaments[count]
            new[0], new[1], new[2], new[3], new[4] = (
                source_x,
                source_y,
                0.0,
                stir_mps * kick_x,
                stir_mps * kick_y,
            )
            count += 1
        for i in range(count):
            x, y = filaments[i, 0], filaments[i, 1]
            if tick % 5 == 0 or filaments[i, 2] == 0.0:  # the field changes little in half a second
                filaments[i, 5], filaments[i, 6] = _local_wind(x, y, time_s, east, north, eddies, obstacles)
            state, kick_x = _kick(state)
            state, kick_y = _kick(state)
            filaments[i, 3] = memory * filaments[i, 3] + forcing * kick_x
            filaments[i, 4] = memory * filaments[i, 4] + forcing * kick_y
            filaments[i, 0] = x = x + (filaments[i, 5] + filaments[i, 3]) * STEP_S
            filaments[i, 1] = y = y + (filaments[i, 6] + filaments[i, 4]) * STEP_S
            filaments[i, 2] += STEP_S
            radius2 = 0.03 + growth_m2ps * filaments[i, 2]
            for robot in range(places.shape[1]):
                distance2 = (places[step, robot, 0] - x) ** 2 + (places[step, robot, 1] - y) ** 2
                if distance2 < 25.0 * radius2:
                    peak = 2.0 * rate / per_second / (2.0 * math.pi * radius2) ** 1.5
                    sensed[step, robot, 0] += peak * math.exp(-0.5 * distance2 / radius2)
        for robot in range(places.shape[1]):
            x, y = places[step, robot, 0], places[step, robot, 1]
            sensed[step, robot, 1], sensed[step, robot, 2] = _local_wind(
                x, y, time_s, east, north, eddies, obstacles
            )
    return sensed, count
