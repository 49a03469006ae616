"""Steering a differential drive to a waypoint."""

import math

from houndcore.frames import bearing_deg, turn_deg

ARRIVED_M = 0.15
_FULL_TURN_DEG = 45.0
_BRAKING_S = 0.3


def steer(pose: tuple, goal: tuple, speed_mps: float) -> tuple[float, float]:
    """Left and right wheel speeds in m/s, for a pose (x_m, y_m, heading_deg)."""
    east, north = goal[0] - pose[0], goal[1] - pose[1]
    distance = math.sqrt(east * east + north * north)
    if distance < ARRIVED_M:
        return 0.0, 0.0
    error = turn_deg(pose[2], bearing_deg(east, north))
    turn = 0.5 * speed_mps * max(-1.0, min(1.0, error / _FULL_TURN_DEG))
    forward = min(speed_mps - abs(turn), distance / _BRAKING_S) * max(0.0, math.cos(math.radians(error)))
    return forward + turn, forward - turn
