"""Where the robot may be: inside the area and outside every keep-out."""

import math

from houndcore import fence


class Site:
    def __init__(self, config: dict) -> None:
        self.digest = config["digest"]
        self.margin_m = config["margin_m"]
        self._shapes = [config["polygon_m"]] + config["keep_outs_m"]
        self._x_m = self._y_m = self._clearance_m = 0.0

    def clearance_m(self, x_m: float, y_m: float) -> float:
        """Distance to the nearest edge, negative where forbidden. Beyond a metre it is a lower bound."""
        at_least_m = self._clearance_m - math.sqrt((x_m - self._x_m) ** 2 + (y_m - self._y_m) ** 2)
        if at_least_m > 1.0:
            return at_least_m  # spares a walk over every edge in most control periods
        nearest_m = 1e9
        for index, shape in enumerate(self._shapes):
            distance_m = fence.edge_distance(shape, x_m, y_m)
            allowed = fence.contains(shape, x_m, y_m) == (index == 0)
            nearest_m = min(nearest_m, distance_m if allowed else -distance_m)
        self._x_m, self._y_m, self._clearance_m = x_m, y_m, nearest_m
        return nearest_m

    def is_open(self, a: tuple, b: tuple) -> bool:
        """Whether the straight line from a to b crosses no edge and passes wide of every corner."""
        for shape in self._shapes:
            for i in range(len(shape)):
                c, d = shape[i - 1], shape[i]
                if fence.segments_cross(a[0], a[1], b[0], b[1], c[0], c[1], d[0], d[1]):
                    return False
                if fence.segment_distance(d[0], d[1], a[0], a[1], b[0], b[1]) < 3 * self.margin_m:
                    return False
        return True
