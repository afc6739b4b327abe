"""Triangles through points, with edges along given segments."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, integers, locate
from ..work import Work
from .tin import FRAME, Tin, following

_HALVINGS = 30


def triangulated(points: Floats, segments: Ints, span: float, work: Work) -> Tin:
    """From rows of x, y and z, and two rows of indices. Segments may meet only at their ends.

    A segment that is not an edge gets a vertex at its middle, until all its parts are.
    """
    tin = Tin(span)
    ends = add_points(tin, points, work.part(0, 0.8))[segments]
    for _ in range(_HALVINGS):
        work.check()
        if not (ends := _fix_edges(tin, ends[:, ends[0] != ends[1]])).size:
            break
        middles = np.array([values[ends].mean(axis=0) for values in (tin.x, tin.y, tin.z)])
        middle = add_points(tin, middles, work.quiet(), beside=ends[0])
        is_new = (middle != ends).all(axis=0)
        ends = np.hstack([[ends[0], middle], [middle, ends[1]]])[:, np.tile(is_new, 2)]
    return tin


def add_points(tin: Tin, points: Floats, work: Work, beside: Ints | None = None) -> Ints:
    """Returns their vertices. It is quicker to be told a vertex near each."""
    x, y = np.round(points[:2] / tin.resolution) * tin.resolution
    vertex, order = np.zeros(len(x), np.int64), _along_a_curve(x, y)
    near_to = None if beside is None else _triangles_at(tin)[beside]
    # Every other one along the curve, again and again, so that each starts beside one that is in.
    for stride in (1 << level for level in range(len(x).bit_length() - 1, -1, -1)):
        at = integers(stride - 1, len(x), 2 * stride)
        waiting = order[at]
        start = vertex[order[np.maximum(at - stride, 0)]]
        near = _triangles_at(tin)[start] if near_to is None else near_to[waiting]
        while len(waiting):
            work.check()
            vertex[waiting] = found = tin.insert(x[waiting], y[waiting], points[2, waiting], near)
            # Shuffled, since points that win in turn along a line halve nothing.
            lost = np.flatnonzero(found < 0)
            lost = lost[np.argsort(waiting[lost] * 2654435761 % 2**32)]
            waiting, near = waiting[lost], near[lost]
        work.report(1 / stride)
    return vertex


def real_triangles(tin: Tin) -> Ints:
    """Those that do not reach out to the frame."""
    return np.flatnonzero(tin.corners(integers(tin.triangles)).min(axis=0) >= FRAME)


def _along_a_curve(x: Floats, y: Floats) -> Ints:
    """In strips that run to and fro, so that points in turn are near each other."""
    if not len(x):
        return integers(0)
    width, height = np.ptp(x) + 1, np.ptp(y) + 1
    strip = (y - y.min()) // (2 * np.sqrt(width * height / len(x)))
    return np.argsort(
        strip * 2 * width + np.where(strip % 2, x.max() - x, x - x.min()), kind="stable"
    )


def _triangles_at(tin: Tin) -> Ints:
    """One for each vertex."""
    found, triangles = np.zeros(tin.vertices, np.int64), integers(tin.triangles)
    found[tin.corners(triangles)] = triangles
    return found


def _fix_edges(tin: Tin, ends: Ints) -> Ints:
    """Those between these pairs of vertices. Returns the pairs that have none."""
    is_end = np.zeros(tin.vertices, bool)
    is_end[ends[0]] = True
    edges = tin.half_edges(integers(tin.triangles))
    edges = edges[is_end.take(tin.origin.take(edges))]
    keys = tin.origin[edges] << 32 | tin.origin[following(edges)]
    order = np.argsort(keys)
    found = locate(keys[order], ends[0] << 32 | ends[1])
    edges = edges[order[found[found >= 0]]]
    tin.is_fixed[edges] = tin.is_fixed[tin.twin[edges]] = True
    return ends[:, found < 0]
