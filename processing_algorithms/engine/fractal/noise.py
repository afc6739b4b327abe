"""Octaves of gradient noise: smooth, without creases, and each of one band of wavelengths."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..grid import Window
from .randoms import Field, normals, uniforms


class _Axis(NamedTuple):
    """Cells' places between an octave's nodes, and the weights of the node before and after."""

    node: Ints
    weights: Floats  # of each node's value
    ramps: Floats  # of each node's gradient along this axis

    @classmethod
    def at(cls, position: Floats) -> _Axis:
        node = np.floor(position)
        part = position - node
        fade = part * part * part * (part * (6 * part - 15) + 10)
        weights = np.array([1 - fade, fade])
        ramps = weights * [part, part - 1]
        return cls(node.astype(int), weights.astype(np.float32), ramps.astype(np.float32))


def octaves(seed: int, deviations: Floats, stretch: tuple[float, float] = (1, 1)) -> Field:
    """Octave n has a node every 2 ** n units, and a cell is `stretch` units across and down."""
    top = len(deviations) - 1
    # Gradient noise is zero at its nodes, so no two octaves' nodes line up. The finest have theirs
    # midway between cells, where they add the same roughness for every seed.
    shifts = (
        uniforms(Window(0, 0, 2, top + 1), seed, "shift")[::-1] * 2.0 ** np.arange(top + 1)[:, None]
    )
    shifts = np.floor(shifts)

    def field(window: Window) -> Floats:
        x, y = (centres.ravel() for centres in window.centres())
        total, term = np.zeros(window.shape, np.float32), np.empty(window.shape, np.float32)
        for level in np.flatnonzero(deviations).tolist():
            across = _Axis.at((x * stretch[0] + shifts[level, 0]) / 2**level)
            down = _Axis.at((y * stretch[1] + shifts[level, 1]) / 2**level)
            nodes = Window(across.node[0], down.node[0], across.node[-1] + 2, down.node[-1] + 2)
            col, row = across.node - nodes.left, down.node - nodes.top
            for kind, along_rows, along_columns in (
                ("x", across.ramps, down.weights),
                ("y", across.weights, down.ramps),
            ):
                gradients = normals(nodes, deviations[level], seed, top - level, kind)
                lines = gradients.take(col, axis=1, mode="clip") * along_rows[0]
                lines += gradients.take(col + 1, axis=1, mode="clip") * along_rows[1]
                for step in (0, 1):
                    lines.take(row + step, axis=0, out=term, mode="clip")
                    term *= along_columns[step, :, None]
                    total += term
        return total

    return field
