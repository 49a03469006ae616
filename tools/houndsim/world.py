"""A site with a leak, a wind and a team's instruments, advanced in steps of `STEP_S`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from houndsim.clouds import Cloud, CloudPlume
from houndsim.plumes import STEP_S, Filaments, Plume, Puffs, Release
from houndsim.sensors import Instruments, SensorBank
from houndsim.wind import Wind


@dataclass(frozen=True)
class Scene:
    bounds_m: tuple[float, float, float, float]
    release: Release
    wind: Wind
    instruments: tuple[Instruments, ...]
    generator: Literal["puffs", "filaments"] = "puffs"
    obstacles: tuple[tuple[float, float, float], ...] = ()  # x, y, radius
    duration_s: float = 600.0
    clouds: tuple[Cloud, ...] = ()  # if any, they are the gas, and the release is not used


class World:
    """At time 0 the plume already spans the site, and the sensors have sat at `starts` for half a minute."""

    def __init__(self, scene: Scene, starts: NDArray, seed: int) -> None:
        self.scene = scene
        wind_rng, plume_rng, sensor_rng = np.random.default_rng([seed, 1]).spawn(3)
        bounds_m = np.array(scene.bounds_m, float)
        lead_s = 30 + min(np.hypot(*(bounds_m[2:] - bounds_m[:2])) / scene.wind.speed_mps, 400)
        self._step = round(lead_s / STEP_S)
        times_s = np.arange(-self._step, scene.duration_s / STEP_S + 100) * STEP_S
        self._winds = scene.wind.series(times_s, wind_rng)
        self._plume: Plume = (
            CloudPlume(scene.bounds_m, scene.clouds, self._step)
            if scene.clouds
            else Puffs(scene.release, bounds_m, plume_rng)
            if scene.generator == "puffs"
            else Filaments(
                scene.release, bounds_m, plume_rng, scene.wind.speed_mps, np.reshape(scene.obstacles, (-1, 3))
            )
        )
        self._sensors = SensorBank(list(scene.instruments), sensor_rng)
        settling = round(30 / STEP_S)
        self._step -= settling
        self._plume.advance(self._winds[: self._step], np.empty((self._step, 0, 2)))
        self.advance(np.tile(np.asarray(starts, float), (settling, 1, 1)))

    def advance(self, places: NDArray) -> NDArray:
        """Move on one step for each row of `places` (steps, robots, 2), the robots' true positions.

        Returns (x_m, y_m, concentration, wind_speed_mps, wind_from_deg) as measured, for each of them.
        """
        winds = self._winds[self._step : self._step + len(places)]
        if len(winds) < len(places):
            raise ValueError("the scene's duration_s is over")
        self._step += len(places)
        return self._sensors.measure(places, self._plume.advance(winds, places))
