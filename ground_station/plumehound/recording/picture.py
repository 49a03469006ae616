"""A picture of a search: tracks, whiffs, the belief and its 95% region."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from plumehound.belief import timeline as tl
from plumehound.records import Point
from plumehound.search import Search


def draw_search(search: Search, path: Path, truth: Point | None = None) -> None:
    area, estimate, cloud = search.mission.area, search.estimate(), search.cloud()
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    axes.add_patch(Polygon(area.polygon_m, facecolor="#f7f6f0", edgecolor="#444"))
    for shape in area.keep_outs_m:
        axes.add_patch(Polygon(shape, facecolor="#bbb", edgecolor="#444"))
    sizes = 1 + 14 * cloud.weights / cloud.weights.max()
    axes.scatter(cloud.x_m, cloud.y_m, s=sizes, color="#7b3294", alpha=0.25, linewidths=0, label="belief")
    whiffs = []
    for name, slots in zip(search.mission.robots, search.timeline.slots, strict=True):
        slots = slots[slots[:, tl.COUNT] > 0]
        slots = slots[np.argsort(slots[:, tl.SECOND])]
        xs, ys = (slots[:, [tl.X, tl.Y]] / slots[:, [tl.COUNT]]).T
        label = name if len(search.mission.robots) <= 6 else None
        axes.plot(xs, ys, linewidth=1.3, marker="s", markevery=[0] if len(xs) else [], label=label)
        whiffs.append(slots[slots[:, tl.IS_WHIFF] > 0][:, [tl.SAMPLE_X, tl.SAMPLE_Y]])
    axes.scatter(*np.vstack(whiffs).T, s=9, color="#222", zorder=3, label="whiffs")
    centre = estimate.x_m, estimate.y_m
    axes.add_patch(Circle(centre, estimate.radius95_m, fill=False, color="#c00", lw=1.5, label="95% region"))
    if truth:
        axes.plot(
            *truth, "*", color="gold", markeredgecolor="k", markersize=11, zorder=4, label="true source"
        )
    left, bottom, right, top = area.bounds_m
    pad = 0.02 * (right - left)
    axes.set(xlim=(left - pad, right + pad), ylim=(bottom - pad, top + pad), aspect="equal")
    axes.set(xlabel="east (m)", ylabel="north (m)", title=str(estimate))
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
    figure.savefig(path, dpi=100)
