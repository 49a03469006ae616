"""A study's picture: success and times along one key, and how soon each setting succeeds."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from houndlab.study.summary import Result
from houndlab.study.sweep import Axes, label

_PANELS = {
    "success": "Share of searches that succeed",
    "mean_s": "Mean time to success (s)",
    "p95_s": "95th percentile of the time to success (s)",
}
_MOST_IN_A_LEGEND = 16


@rc_context({"text.parse_math": False})
def draw_study(results: list[Result], axes: Axes, path: Path) -> None:
    varied = [key for key, values in axes.items() if len(values) > 1]
    numeric = [key for key in varied if all(isinstance(value, int | float) for value in axes[key])]
    along = (*numeric, *varied, "")[0]
    ticks = sorted(axes[along]) if numeric else axes.get(along, [""])
    lines: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda one: ticks.index(one.values.get(along, ""))):
        lines.setdefault(label({key: result.values[key] for key in varied if key != along}), []).append(
            result
        )

    figure = Figure(figsize=(12, 8.5), layout="constrained")
    figure.suptitle(
        f"{len(results[0].rows)} searches a setting. Bars are 95% intervals; ^ has no upper bound."
    )
    *panels, curves = figure.subplots(2, 2).flat
    for index, (name, line) in enumerate(lines.items()):
        xs = np.arange(len(line)) + 0.25 * (index - (len(lines) - 1) / 2) / len(lines)
        figures = [result.figures() for result in line]
        for panel, key in zip(panels, _PANELS, strict=True):
            value, low, high = np.transpose([one[key] for one in figures])
            is_open, colour = np.isposinf(high), f"C{index}"
            panel.plot(xs, value, "o-" if numeric else "o", color=colour, label=f"{name:.60}")
            panel.vlines(xs, np.maximum(low, 0), np.where(is_open, value, high), color=colour)
            panel.plot(xs[is_open], 1.05 * value[is_open], "^", color=colour)
    for panel, title in zip(panels, _PANELS.values(), strict=True):
        panel.set_xticks(range(len(ticks)), [f"{tick!s:.20}" for tick in ticks])
        panel.set(title=title, xlabel=along, ylim=(0, 1.03 if panel is panels[0] else None))

    end_s = max(row["time_s"] for result in results for row in result.rows)
    for index, result in enumerate(results):
        times_s = [0, *sorted(result.times_s), end_s]
        shares = np.minimum(np.arange(len(times_s)), len(times_s) - 2) / len(result.rows)
        name, style = label({key: result.values[key] for key in varied}), ("-", "--")[index // 10 % 2]
        curves.step(times_s, shares, style, where="post", label=f"{name:.60}")
    curves.set(title="Share of all searches that have succeeded", xlabel="time (s)", ylim=(0, 1.03))
    for panel, count in ((panels[0], len(lines)), (curves, len(results))):
        if 1 < count <= _MOST_IN_A_LEGEND:
            panel.legend(fontsize="small")
    figure.savefig(path, dpi=100)
