"""The isotropic plume of Vergassola et al. (2007): how often a sensor is hit by a source's particles."""

import math


def correlation_length_m(diffusivity_m2ps: float, lifetime_s: float, wind_mps: float) -> float:
    return math.sqrt(diffusivity_m2ps * lifetime_s / (1 + wind_mps**2 * lifetime_s / (4 * diffusivity_m2ps)))


def capture_factor(length_m: float, sensor_size_m: float) -> float:
    """1 / ln(length / size). The model needs a sensor smaller than the length; strong wind breaks that."""
    return 1 / max(math.log(length_m / sensor_size_m), 0.1)


def scaled_bessel_k0(x: float) -> float:
    """exp(x) K0(x), by the trapezoid rule on the integral of exp(-x (cosh t - 1))."""
    limit = math.log(2 + 40 / x + 9 / math.sqrt(x)) if x < 4 else 7 / math.sqrt(x)
    total = 0.5
    for i in range(1, 25):
        growth = math.exp(limit * i / 24)
        total += math.exp(-x * (0.5 * (growth + 1 / growth) - 1))
    return total * limit / 24


def hit_rate(
    downwind_m: float,
    crosswind_m: float,
    rate: float,
    wind_mps: float,
    diffusivity_m2ps: float,
    lifetime_s: float,
    sensor_size_m: float,
) -> float:
    """Mean hits a second: rate / ln(L / a) * exp(V x / 2 D) * K0(r / L), where r >= a / 2."""
    length = correlation_length_m(diffusivity_m2ps, lifetime_s, wind_mps)
    scaled = max(math.sqrt(downwind_m**2 + crosswind_m**2), 0.5 * sensor_size_m) / length
    drift = math.exp(wind_mps * downwind_m / (2 * diffusivity_m2ps) - scaled)
    return rate * capture_factor(length, sensor_size_m) * drift * scaled_bessel_k0(scaled)
