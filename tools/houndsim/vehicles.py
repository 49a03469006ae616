"""How robots move."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class DifferentialDrive:
    x_m: float
    y_m: float
    heading_deg: float = 0.0
    track_m: float = 0.25

    def advance(self, left_mps: float, right_mps: float, dt_s: float) -> None:
        turn_deg = math.degrees((left_mps - right_mps) / self.track_m * dt_s)
        course = math.radians(self.heading_deg + turn_deg / 2)
        self.x_m += (left_mps + right_mps) / 2 * dt_s * math.sin(course)
        self.y_m += (left_mps + right_mps) / 2 * dt_s * math.cos(course)
        self.heading_deg = (self.heading_deg + turn_deg) % 360


def drive_straight(positions: NDArray, goals: NDArray, speeds_mps: NDArray, times_s: NDArray) -> NDArray:
    """Where ideal robots are at each time, shape (times, robots, 2), if they stop at their goals."""
    offsets = goals - positions
    distances = np.hypot(offsets[:, 0], offsets[:, 1]) + 1e-12
    return positions + np.minimum(times_s[:, None] * (speeds_mps / distances), 1.0)[:, :, None] * offsets
