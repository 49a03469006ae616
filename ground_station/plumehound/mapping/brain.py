"""`Mapper` as the station's brain, with its field and sources on the page."""

import math

from plumehound.mapping.history import STEP_S
from plumehound.mapping.mapper import Mapper
from plumehound.overlay import Layer, Overlay, Source


class MapperBrain(Mapper):
    reaction_s = STEP_S

    def overlay(self) -> Overlay:
        findings, grid = self._findings(), self._reconstruction
        half = grid.cell_m / 2
        bounds_m = grid.xs[0] - half, grid.ys[0] - half, grid.xs[-1] + half, grid.ys[-1] + half
        sources = [
            Source(
                one.x_m, one.y_m, one.radius95_m,
                f"Cloud {number}",
                f"peak {one.peak:.3g}, drift {math.hypot(*one.drift_mps):.2g} m/s, "
                f"diffusion {one.diffusion_m2ps:.2g} m²/s{', overlapping' if one.overlapping else ''}",
            )
            for number, one in enumerate(findings.sources, 1)
        ]  # fmt: skip
        answer = " ".join([findings.headline, *findings.warnings])
        return Overlay([Layer("field", bounds_m, grid.field)], sources, answer)
