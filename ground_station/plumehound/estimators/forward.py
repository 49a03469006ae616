"""What grid MAP and the Kalman filter need to know of the physics."""

from typing import Protocol

from plumehound.kernels import Array

EVERY = slice(None)


class Forward(Protocol):
    """Readings in order of time, which are some multiple of the source's response, plus even noise."""

    size: Array  # the source lies between (0, 0) and this
    values: Array

    def responses(self, places: Array, part: slice = EVERY) -> Array:
        """[reading, place] for a unit source at each of `places`."""
        ...
