"""Whiff detection: tells gas that is arriving now from a sensor's slow recovery, background and drift.

The sensor is a first-order lag with separate rise and recovery times. In clean air it relaxes toward
its baseline, so the *innovation* is how far a value lies above that relaxation. A whiff is an
innovation beyond the noise, which is learnt from the signal: nothing depends on the sensor's scale.

The state is a flat array of floats, so that MicroPython runs `detect` and numba compiles it.
Feed it about one value a second; average faster readings first.
"""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Outputs: the concentration above background with the lag undone, and the least that would have
# counted as a whiff. A THRESHOLD of 0 means that the detector is still learning the noise.
EXCESS = 0
THRESHOLD = 1
BASELINE = 2
NOISE = 3
_COUNT = 4
_PREVIOUS = 5
_INNOVATION = 6
_TREND = 7
_TREND_NOISE = 8
_RESOLUTION = 9
_STILL_RUN = 10
_SINCE_WHIFF = 11
STATE_SIZE = 12

_LEARNING_VALUES = 3
_SIGMAS = 4.0
_RECOVERY_DOUBT = 0.3  # a real sensor's recovery time is known to about this fraction


def detect(state: "Any", value: float, dt_s: float, rise_s: float, recovery_s: float) -> bool:
    """Advance `state` (STATE_SIZE zeros at first) by one value. True during a whiff."""
    state[_COUNT] = count = min(state[_COUNT] + 1.0, 1000.0)
    step = value - state[_PREVIOUS]
    level = state[_PREVIOUS] - state[BASELINE]
    state[_PREVIOUS] = value
    if count == 1.0:
        state[BASELINE] = value
        state[_SINCE_WHIFF] = 10.0
        return False
    if step != 0.0 and (state[_RESOLUTION] == 0.0 or abs(step) < state[_RESOLUTION]):
        state[_RESOLUTION] = abs(step)

    rising = 1.0 - math.exp(-dt_s / rise_s)
    falling = 1.0 - math.exp(-dt_s / recovery_s)
    innovation = step + level * falling
    doubt = _RECOVERY_DOUBT * max(level, 0.0) * falling * (1.0 - falling)
    noise = max(state[NOISE], 0.4 * state[_RESOLUTION], 1e-6 * abs(value))
    caution = _SIGMAS * (1.0 + 3.0 / count)

    # A weak plume lifts the innovations together before any one of them stands out.
    strong = innovation - doubt > caution * noise
    trend = 0.0 if strong else 0.7 * state[_TREND] + 0.3 * max(innovation - doubt, -2.0 * noise)
    trending = trend > caution * max(state[_TREND_NOISE], 0.25 * noise)
    least_step = (0.5 if trending else caution) * noise + doubt - level * falling

    ready = count > _LEARNING_VALUES
    whiff = ready and step > least_step
    state[EXCESS] = level + step / (rising if step > 0.0 else falling)
    least = level + least_step / (rising if least_step > 0.0 else falling)
    state[THRESHOLD] = max(least, 0.5 * noise, 1e-20) if ready else 0.0

    state[_SINCE_WHIFF] = 0.0 if whiff else state[_SINCE_WHIFF] + 1.0
    _learn_noise(state, innovation, trend, noise)
    # The baseline follows clean air, and creeps up under a whiff so that no step lasts for ever.
    memory_s = 400.0 if whiff else 15.0 + 2.0 * recovery_s
    pull = min(level, 30.0 * noise / falling) if whiff else innovation / falling
    state[BASELINE] = min(state[BASELINE] + min(1.0, dt_s / memory_s) * pull, value + 1.5 * noise)
    return whiff


def _learn_noise(state: "Any", innovation: float, trend: float, noise: float) -> None:
    count = state[_COUNT]
    # For white noise, the change between two innovations is on average 1.38 of their deviation.
    jitter = abs(innovation - state[_INNOVATION]) / (1.38 if count > 2.0 else 0.8)
    state[_INNOVATION] = innovation
    state[_TREND] = trend
    gain = max(1.0 / (count - 1.0), 0.025)
    if count <= _LEARNING_VALUES:
        state[NOISE] += gain * (jitter - state[NOISE])
    elif state[_SINCE_WHIFF] >= 2.0:
        state[NOISE] += gain * (min(jitter, 3.0 * noise) - state[NOISE])
        if state[_SINCE_WHIFF] >= 5.0:
            state[_TREND_NOISE] += 0.025 * (min(1.25 * abs(trend), noise) - state[_TREND_NOISE])
    # A sensor that starts inside the plume takes the gas for noise; still air corrects that quickly.
    state[_STILL_RUN] = state[_STILL_RUN] + 1.0 if jitter < 0.1 * state[NOISE] else 0.0
    if state[_STILL_RUN] >= 3.0:
        state[NOISE] *= 0.5
        state[_TREND_NOISE] *= 0.5
