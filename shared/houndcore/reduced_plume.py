"""The plume and the sensor as the robot's filter sees them. Its integer tables are made from these.

`up_m` is how far upwind of a sample the source lies, along the path that the sample's air took.
A `residual` is the log of the measured concentration, or of a blank's threshold, less the predicted log.
"""

import math

P = [0.3, 0.06, 0.006, 1.6, 0.55, 0.6, 0.12, 0.01, 5.0]


def sigma_m(up_m: float) -> float:
    """The plume's width, with the blur of one second's drive."""
    up_m = max(up_m, 0.0)
    return math.sqrt(P[0] + up_m * (P[1] + P[2] * up_m))


def shape(sigmas: float) -> float:
    """The fall of the log concentration off the axis: Gaussian near it, exponential far from it."""
    return P[8] * (math.sqrt(1.0 + sigmas * sigmas / P[8]) - 1.0)


def decay(up_m: float) -> float:
    """The fall of the log concentration along the axis, and upwind of the source."""
    return P[3] * math.log(sigma_m(up_m) / sigma_m(0.0)) + shape(min(up_m, 0.0) / sigma_m(0.0))


def whiff_chance(residual: float) -> float:
    """The chance of a whiff above a threshold. Some samples fall between filaments, even on the axis."""
    return (1.0 - P[6]) / (1.0 + math.exp(residual / P[4]))


def log_likelihood(residual: float, is_whiff: bool) -> float:
    """At most 0. Tempered, because one second's sample is much like the last."""
    if is_whiff:
        return P[5] * math.log(P[7] + (1.0 - P[7]) / math.cosh(0.5 * residual / P[4]) ** 2)
    return P[5] * math.log(1.0 - whiff_chance(residual))
