"""Latitude and longitude to metres east and north of an origin, and back."""

from typing import Any


class LocalFrame:
    def __init__(self, latitude: float, longitude: float) -> None:
        from pyproj import Proj

        self.origin_deg = latitude, longitude
        self._projection = Proj(proj="aeqd", lat_0=latitude, lon_0=longitude, ellps="WGS84")

    def to_metres(self, latitude: Any, longitude: Any) -> tuple[Any, Any]:
        return self._projection(longitude, latitude)

    def to_degrees(self, x_m: Any, y_m: Any) -> tuple[Any, Any]:
        longitude, latitude = self._projection(x_m, y_m, inverse=True)
        return latitude, longitude
