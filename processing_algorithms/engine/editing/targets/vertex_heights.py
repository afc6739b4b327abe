"""Surfaces through the heights of a shape's own vertices."""

from __future__ import annotations

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, KDTree

from ...arrays import Floats, Ints, owners, ranges
from ...grid import Metric
from ..site import Surface

_MOST_SPLITS = 16
_MOST_SAMPLES = 200_000


def settled(heights: Floats) -> Floats:
    """Rounded, so that a point on the border of two triangles gets one height from either."""
    return np.round(heights * 2.0**24) / 2.0**24


def along_edges(edges: Floats, metric: Metric) -> Surface:
    """The height at the nearest point of any edge, so level across a line."""
    starts, ends = _on_ground(edges, metric)
    steps = ends - starts
    lengths = np.hypot(steps[:, 0], steps[:, 1])
    spacing = max(float(metric.short_side), lengths.sum() / _MOST_SAMPLES)
    counts = np.ceil(lengths / spacing).astype(int).clip(1)
    edge = owners(counts)
    fractions = (ranges(np.zeros_like(counts), counts) + 0.5) / counts[edge]
    samples = KDTree(starts[edge, :2] + steps[edge, :2] * fractions[:, None], compact_nodes=False)

    def surface(x: Floats, y: Floats) -> Floats:
        points = np.column_stack(metric.to_ground(x, y))
        # The nearest sample is on the nearest edge or on one next to it.
        near = (edge[samples.query(points)[1]] + np.array([[-1], [0], [1]])) % len(starts)
        offset, step = points - starts[near, :2], steps[near, :2]
        fraction = ((offset * step).sum(axis=2) / np.maximum(lengths[near] ** 2, 1e-30)).clip(0, 1)
        best = ((offset - step * fraction[..., None]) ** 2).sum(axis=2).argmin(axis=0)
        return np.choose(best, starts[near, 2] + steps[near, 2] * fraction)

    return surface


def across_rings(edges: Floats, metric: Metric) -> Surface:
    """Flat triangles between a polygon's vertices, none of which crosses its outline."""
    starts, ends = _on_ground(edges, metric)
    origin = np.append(starts[:, :2].mean(axis=0), 0)
    starts, ends = starts - origin, ends - origin
    for _ in range(_MOST_SPLITS):
        corners, index = np.unique(
            np.vstack([starts, ends]) @ [1, 1j, 0], return_index=True, return_inverse=True
        )[1:]
        vertices = np.vstack([starts, ends])[corners]
        mesh = Delaunay(vertices[:, :2], qhull_options="Qbb Qc Qz Q12")
        first, second = index.reshape(2, -1)
        sides = _pairs(mesh.simplices, np.roll(mesh.simplices, 1, axis=1))
        is_crossed = ~np.isin(_pairs(first, second), sides) & (first != second)
        if not is_crossed.any():
            break
        # An edge that is short enough is always a side of a Delaunay triangle.
        middles = (starts[is_crossed] + ends[is_crossed]) / 2
        starts = np.vstack([starts[~is_crossed], starts[is_crossed], middles])
        ends = np.vstack([ends[~is_crossed], middles, ends[is_crossed]])
    triangles, outline = LinearNDInterpolator(mesh, vertices[:, 2]), along_edges(edges, metric)

    def surface(x: Floats, y: Floats) -> Floats:
        heights = triangles(np.column_stack(metric.to_ground(x, y)) - origin[:2])
        astray = np.isnan(heights)
        heights[astray] = outline(x[astray], y[astray])
        return settled(heights)

    return surface


def _on_ground(edges: Floats, metric: Metric) -> tuple[Floats, Floats]:
    start, end = (
        np.column_stack([*metric.to_ground(x, y), z]) for x, y, z in edges.T.reshape(2, 3, -1)
    )
    return start, end


def _pairs(first: Ints, second: Ints) -> Ints:
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
