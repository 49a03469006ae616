"""A map of a located source: the readings, the belief and its 95% region."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from plumehound.estimators.result import Location
from plumehound.readings import Readings

_MAX_POINTS = 5000


def draw_location(readings: Readings, location: Location, path: Path) -> None:
    estimate, (left, bottom, right, top) = location.estimate, location.area_m
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fc="#f7f6f0", ec="#444", zorder=0))
    if cloud := location.cloud:
        sizes = 10 * cloud.weights / cloud.weights.max()
        axes.scatter(cloud.x_m, cloud.y_m, s=sizes, color="#7b3294", alpha=0.3, lw=0, label="belief")
    places, at, counts = np.unique(readings.x_m + 1j * readings.y_m, return_inverse=True, return_counts=True)
    means = np.bincount(at, readings.concentration) / counts
    shown = np.argsort(means)[:: -(len(places) // _MAX_POINTS + 1)][::-1]
    size = 60 if len(places) < 50 else 8
    dots = axes.scatter(places[shown].real, places[shown].imag, s=size, c=means[shown], label="sensors")
    figure.colorbar(dots, label="mean concentration", shrink=0.7)
    if estimate.status != "no_source":
        centre = estimate.x_m, estimate.y_m
        axes.add_patch(Circle(centre, estimate.radius95_m, fill=False, color="#c00", label="95% region"))
        axes.plot(*centre, "+", color="#c00", markersize=12)
    axes.set(xlabel="east (m)", ylabel="north (m)", title=str(location), aspect="equal")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)
