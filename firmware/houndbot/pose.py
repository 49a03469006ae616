"""Position and heading, from the wheels and whichever of compass and GNSS are fitted."""

import math

from houndcore.frames import bearing_deg, turn_deg

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STRETCH_M = 4.0  # wheels and fixes are compared over stretches this long
_DISAGREEMENT_M = 3.0
_DISAGREEMENT_DEG = 45.0


class Pose:
    """Nothing is assumed at boot: what no sensor measures is unknown until `place`."""

    def __init__(self, config: dict, motors: "Any", compass: "Any", gnss: "Any") -> None:
        self._motors, self._compass, self._gnss = motors, compass, gnss
        self._stale_s = config["failsafes"]["stale_position_s"]
        self._offset_deg = config["calibration"].get("heading_offset_deg", 0.0)
        self._aligned = bool(compass and compass.knows_north)
        self._placed = self._disagrees = False
        self._yaw_deg = self._unseen_deg = 0.0  # the second: turning that the compass has not shown
        self._fix_ms = -1
        self._stretch: list | None = None  # the fix at its start, and the wheels' travel since
        self.x_m = self.y_m = self.heading_deg = 0.0
        self.velocity_mps = (0.0, 0.0)
        self.fix_age_s: float | None = None
        self.has_position = self.has_heading = False

    def place(self, x_m: float, y_m: float, heading_deg: float) -> None:
        if not self._gnss:
            self.x_m, self.y_m, self._placed = x_m, y_m, True
        if not self._compass or (self._compass.value is not None and not self._compass.knows_north):
            self._offset_deg, self._aligned = heading_deg - self._yaw_deg, True

    def take_disagreement(self) -> bool:
        disagrees, self._disagrees = self._disagrees, False
        return disagrees

    def update(self, now_ms: int) -> None:
        left_m, right_m = self._motors.travel_m
        compass, before_deg = self._compass, self.heading_deg
        turned_deg = math.degrees((left_m - right_m) / self._motors.track_m)
        if compass and compass.value is not None:
            self._unseen_deg = self._unseen_deg + turned_deg if compass.value == self._yaw_deg else 0.0
            if abs(self._unseen_deg) > _DISAGREEMENT_DEG:
                self._disagrees, self._unseen_deg = True, 0.0
            self._yaw_deg = compass.value
        else:
            self._yaw_deg = (self._yaw_deg + turned_deg) % 360
            if compass and not compass.knows_north:
                self._aligned = False  # it may have restarted, and counts from wherever it then faced
        self.heading_deg = (self._yaw_deg + self._offset_deg) % 360
        self.has_heading = self._aligned and (not compass or compass.value is not None)
        course = math.radians(before_deg + turn_deg(before_deg, self.heading_deg) / 2)
        east, north = math.sin(course), math.cos(course)
        distance_m, speed_mps = (left_m + right_m) / 2, sum(self._motors.measured_mps) / 2
        self.velocity_mps = (speed_mps * east, speed_mps * north)
        self.x_m += distance_m * east
        self.y_m += distance_m * north
        if self._stretch:
            self._stretch[2] += distance_m * east
            self._stretch[3] += distance_m * north
        if not self._motors.enabled:
            self._stretch, self._disagrees = None, False  # it may be carried
        if self._gnss and self._gnss.value and self._gnss.time_ms != self._fix_ms:
            self._fix_ms = self._gnss.time_ms
            self._fuse(*self._gnss.value)
        if self._fix_ms >= 0:
            self.fix_age_s = (now_ms - self._fix_ms) / 1000
        self.has_position = self._placed or (self.fix_age_s is not None and self.fix_age_s <= self._stale_s)

    def _fuse(self, x_m: float, y_m: float) -> None:
        gain = 0.5 if self.has_position else 1.0
        self.x_m += gain * (x_m - self.x_m)
        self.y_m += gain * (y_m - self.y_m)
        if self._stretch:
            start_x, start_y, east_m, north_m = self._stretch
            if east_m**2 + north_m**2 < _STRETCH_M**2:
                return
            moved_x, moved_y = x_m - start_x, y_m - start_y
            if (moved_x - east_m) ** 2 + (moved_y - north_m) ** 2 > _DISAGREEMENT_M**2:
                self._disagrees = True
            else:  # the track over the ground trims the heading
                error_deg = turn_deg(bearing_deg(east_m, north_m), bearing_deg(moved_x, moved_y))
                self._offset_deg += 0.1 * error_deg
        self._stretch = [x_m, y_m, 0.0, 0.0]
