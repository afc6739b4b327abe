"""Octaves of gradient noise: smooth, without creases, and each of one band of wavelengths."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, floored, integers
from ..grid import Window
from .randoms import Field, normals_at, uniforms

_AT_ONCE = (1024, 512)  # cells across and down, so that the lines stay in the cache


class _Axis(NamedTuple):
    """Cells' places between an octave's nodes, and the weights of the node before and after."""

    nodes: Ints  # a row for each window
    before: Ints  # among those, laid end to end
    weights: Floats  # of each node's value
    ramps: Floats  # of each node's gradient along this axis

    @classmethod
    def at(cls, position: Floats) -> _Axis:
        node = floored(position)
        part, first = (position - node).ravel(), node[:, :1]
        nodes = first + integers(int((node - first).max()) + 2)
        before = (node - first + integers(len(node))[:, None] * nodes.shape[1]).ravel()
        fade = part * part * part * (part * (6 * part - 15) + 10)
        weights = np.array([1 - fade, fade])
        ramps = weights * [part, part - 1]
        return cls(nodes, before, weights.astype(np.float32), ramps.astype(np.float32))


def octaves(
    seed: int,
    deviations: Floats,
    stretch: tuple[float, float] = (1, 1),
    period: Window | None = None,
) -> Field:
    """Octave n has a node every 2 ** n units, and a cell is `stretch` units across and down."""

    def field(window: Window) -> Floats:
        heights = np.empty(window.shape, np.float32)
        for part in window.tiles(*_AT_ONCE):
            x, y = part.centres()
            heights[part.within(window)] = octaves_in(
                seed, deviations[None], stretch, x, y.T, period
            )[0]
        return heights

    return field


def octaves_in(
    seed: int,
    deviations: Floats,
    stretch: tuple[float, float],
    x: Floats,
    y: Floats,
    period: Window | None = None,
) -> Floats:
    """In several windows of one shape. Each has a row of deviations, of x and of y."""
    (count, width), height, top = x.shape, y.shape[1], deviations.shape[1] - 1
    # Gradient noise is zero at its nodes, so no two octaves' nodes line up. The finest have theirs
    # midway between cells, where they add the same roughness for every seed.
    shifts = (
        uniforms(Window(0, 0, 2, top + 1), seed, "shift")[::-1] * 2.0 ** integers(top + 1)[:, None]
    )
    shifts = np.floor(shifts)
    # Gradients are first spread along their own rows. Each row of cells is a sum of such lines.
    lines: list[Floats] = [np.zeros((0, width), np.float32)]
    members, weights, first = [], [], 0
    for level in np.flatnonzero(deviations.any(axis=0)).tolist():
        across = _Axis.at((x * stretch[0] + shifts[level, 0]) / 2**level)
        down = _Axis.at((y * stretch[1] + shifts[level, 1]) / 2**level)
        cols, rows = across.nodes, down.nodes
        if period:
            if 2**level > min(period.shape):
                break
            cols, rows = cols % (period.width >> level), rows % (period.height >> level)
        for kind, along_rows, along_columns in (
            ("x", across.ramps, down.weights),
            ("y", across.weights, down.ramps),
        ):
            gradients = normals_at(cols, rows, deviations[:, level], seed, top - level, kind)
            side_by_side = gradients.transpose(1, 0, 2).reshape(down.nodes.shape[1], -1)
            spread = side_by_side.take(across.before, axis=1, mode="clip") * along_rows[0]
            spread += side_by_side.take(across.before + 1, axis=1, mode="clip") * along_rows[1]
            lines.append(spread.reshape(-1, count, width).transpose(1, 0, 2).reshape(-1, width))
            members += [first + down.before, first + down.before + 1]
            weights += list(along_columns)
            first += len(lines[-1])
    sums = sparse.csr_array(
        (
            np.array(weights, np.float32).T.ravel(),
            np.array(members, np.int64).T.ravel(),
            integers(count * height + 1) * len(members),
        ),
        (count * height, first),
    )
    return (sums @ np.concatenate(lines)).reshape(count, height, width)
