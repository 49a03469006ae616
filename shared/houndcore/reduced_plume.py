"""The plume and the sensor as the robot's filter sees them. Its integer tables are made from these.

`up_m` is how far upwind of a sample the source lies, along the path that the sample's air took.
A `residual` is the log of the measured concentration, or of a blank's threshold, less the predicted log.
"""

import math

_CORE_M2 = 0.3
_DIFFUSION_M = 0.06
_FAN2 = 0.006
_DECAY = 1.6
_SCATTER = 0.55
_TRUST = 0.6
_GAPS = 0.12
_WILD = 0.01
_TAIL = 5.0


def sigma_m(up_m: float) -> float:
    """The plume's width, with the blur of one second's drive."""
    up_m = max(up_m, 0.0)
    return math.sqrt(_CORE_M2 + up_m * (_DIFFUSION_M + _FAN2 * up_m))


def shape(sigmas: float) -> float:
    """The fall of the log concentration off the axis: Gaussian near it, exponential far from it."""
    return _TAIL * (math.sqrt(1.0 + sigmas * sigmas / _TAIL) - 1.0)


def decay(up_m: float) -> float:
    """The fall of the log concentration along the axis, and upwind of the source."""
    return _DECAY * math.log(sigma_m(up_m) / sigma_m(0.0)) + shape(min(up_m, 0.0) / sigma_m(0.0))


def whiff_chance(residual: float) -> float:
    """The chance of a whiff above a threshold. Some samples fall between filaments, even on the axis."""
    return (1.0 - _GAPS) / (1.0 + math.exp(residual / _SCATTER))


def log_likelihood(residual: float, is_whiff: bool) -> float:
    """At most 0. Tempered, because one second's sample is much like the last."""
    if is_whiff:
        return _TRUST * math.log(_WILD + (1.0 - _WILD) / math.cosh(0.5 * residual / _SCATTER) ** 2)
    return _TRUST * math.log(1.0 - whiff_chance(residual))


def hit_log_likelihood(residual: float, is_hit: bool) -> float:
    """Poisson, for a counter: of no hit against a level of 1, or for each one of the hits counted."""
    return (1.0 - residual if is_hit else 0.0) - math.exp(-residual)
