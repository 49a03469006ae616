"""Grid MAP and the Kalman filter on a steady leak: the mean plume, with its usual coefficients."""

import numpy as np

from plumehound.estimators import mean_plume as mp
from plumehound.estimators.averaged import evidence_rows
from plumehound.estimators.background import excess_over_background
from plumehound.estimators.forward import EVERY
from plumehound.estimators.grid import grid_posterior
from plumehound.estimators.kalman import kalman_place
from plumehound.estimators.result import Box, Settings
from plumehound.kernels import Array
from plumehound.readings import Readings

_MAX_ROWS = 4000
_LOG_RATE = 10.0  # so far above the noise floor that the response only scales with the rate


def steady_place(readings: Readings, area_m: Box, settings: Settings) -> tuple[float, float]:
    model = _SteadyModel(readings, area_m, settings)
    x, y = grid_posterior(model).mode if settings.method == "map" else kalman_place(model)
    return float(x + area_m[0]), float(y + area_m[1])


class _SteadyModel:
    def __init__(self, readings: Readings, area_m: Box, settings: Settings) -> None:
        corner = np.array(area_m[:2], float)
        self.size = np.array(area_m[2:]) - corner
        excess, floor = excess_over_background(readings)
        rows, _ = evidence_rows(readings, excess / floor, corner)
        by_time = np.argsort(np.concatenate(readings.by_sensor()))
        kept = np.random.default_rng(settings.seed).random(len(rows)) * len(rows) < _MAX_ROWS
        self._rows = rows[by_time[kept & (rows[by_time, mp.WEIGHT] > 0)]]
        self.values = self._rows[:, mp.VALUE].astype(float)
        self._usual = mp.prior(_LOG_RATE, settings.source_height_m, True)[:, :1]

    def responses(self, places: Array, part: slice = EVERY) -> Array:
        particles = np.vstack([places.T, np.repeat(self._usual, len(places), axis=1)])
        return mp.expected(np.ascontiguousarray(particles, np.float32), self._rows[part])[0]
