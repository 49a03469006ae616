"""Angles and vectors. x is east, y is north; bearings run clockwise from north."""

import math


def wind_vector(speed_mps: float, from_deg: float) -> tuple[float, float]:
    """The air's velocity (east, north) for a wind that comes from `from_deg`."""
    angle = math.radians(from_deg)
    return -speed_mps * math.sin(angle), -speed_mps * math.cos(angle)


def wind_from_deg(east_mps: float, north_mps: float) -> float:
    return bearing_deg(-east_mps, -north_mps)


def bearing_deg(east: float, north: float) -> float:
    return math.degrees(math.atan2(east, north)) % 360.0


def turn_deg(from_deg: float, to_deg: float) -> float:
    """The shorter turn between two bearings, positive clockwise."""
    return (to_deg - from_deg + 180.0) % 360.0 - 180.0
