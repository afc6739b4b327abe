"""Smooth surfaces stretched across a footprint from the cells around it.

They solve Laplace's or Poisson's equation by finite elements. The mesh has a node for every cell
near the outline and ever fewer further in, so its size follows the outline and not the area.
Planes are reproduced exactly. Where the cells around have no data, the surface ends level.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.interpolate import CloughTocher2DInterpolator
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay

from ...arrays import Floats, Ints, distinct
from ...grid import Metric, Window
from ..site import Surface
from .vertex_heights import settled

_SHIFT = 32  # packs a node's column and row in one integer


class Membrane:
    """A mesh over a footprint. Its `ring` nodes are just outside; `cols` and `rows` place them."""

    def __init__(self, footprint: Any, metric: Metric, finest: int = 1) -> None:
        """Nodes lie on cell centres, `finest` cells apart at the outline."""
        self._metric, self._finest = metric, finest
        col, row, self._is_inside = _nodes(footprint, finest)
        self.cols, self.rows = col[~self._is_inside], row[~self._is_inside]
        self._origin = col.min() + 0.5, row.min() + 0.5
        self._mesh = Delaunay(self._on_ground(col + 0.5, row + 0.5))

    def stretched(self, ring: Floats, load: float = 0) -> Floats:
        """The nodes' heights given those of the ring, with a pressure that bulges the rest.

        Parts that no known height bears on are NaN.
        """
        heights = np.full(len(self._is_inside), np.nan)
        heights[~self._is_inside] = ring
        is_known = ~np.isnan(heights)
        stiffness, areas = self._elements(is_known)
        _, part = connected_components(stiffness, directed=False)
        is_free = ~is_known & np.isin(part, part[is_known])
        if is_free.any():
            free = stiffness[is_free]
            forces = load * areas[is_free] - free[:, is_known] @ heights[is_known]
            solver = splu(free[:, is_free].tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
            heights[is_free] = solver.solve(forces)
        return heights

    def surface(self, heights: Floats) -> Surface:
        """A surface without creases through the nodes' heights."""
        is_known = ~np.isnan(heights)
        middle = heights[is_known].mean()
        smooth = CloughTocher2DInterpolator(self._mesh, np.where(is_known, heights - middle, 0))
        # The interpolator builds its search tables on first use, which threads must not share.
        smooth(self._mesh.points[:1])

        def surface(x: Floats, y: Floats) -> Floats:
            points = self._on_ground(x, y)
            result = settled(smooth(points) + middle)
            if not is_known.all():
                corners = self._mesh.simplices[self._mesh.find_simplex(points)]
                result[~is_known[corners].all(axis=1)] = np.nan
            return result

        return surface

    def _on_ground(self, x: Floats, y: Floats) -> Floats:
        on_ground = self._metric.to_ground(x - self._origin[0], y - self._origin[1])
        return np.column_stack(on_ground) / self._metric.long_side

    def _elements(self, is_known: Any) -> tuple[Any, Floats]:
        """The stiffness matrix, and the area that each node carries."""
        triangles = self._mesh.simplices
        corners = self._mesh.points[triangles]
        opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
        area = np.abs(np.linalg.det(opposite[:, :2])) / 2
        # Long triangles between ring nodes only fill the hull across bays.
        is_short = np.abs(opposite).max(axis=(1, 2)) <= 2 * self._finest
        is_used = self._is_inside[triangles].any(axis=1) | is_short
        is_used &= (area > 1e-9) & ~is_known[triangles].all(axis=1)
        triangles, opposite, area = triangles[is_used], opposite[is_used], area[is_used]
        entries = opposite @ opposite.transpose(0, 2, 1) / (4 * area[:, None, None])
        places = triangles.repeat(3, axis=1).ravel(), np.tile(triangles, 3).ravel()
        count = len(is_known)
        stiffness = sparse.csr_matrix((entries.ravel(), places), shape=(count, count))
        return stiffness, np.bincount(triangles.ravel(), area.repeat(3) / 3, count)


def _nodes(footprint: Any, finest: int) -> tuple[Ints, Ints, Any]:
    """Columns and rows of the nodes, and which are inside the footprint."""
    box = Window.around(shapely.bounds([footprint]))
    left, top = box.left - 4 * max(box.shape) - 4, box.top - 4 * max(box.shape) - 4
    outline, found = shapely.boundary(footprint), list[Ints]()
    shapely.prepare(footprint)
    spacing = finest
    while not found or 2 * spacing < min(box.shape):
        x, y = shapely.get_coordinates(shapely.segmentize(outline, spacing / 2)).T
        near = distinct(
            np.round((x - 0.5 - left) / spacing).astype(int) << _SHIFT
            | np.round((y - 0.5 - top) / spacing).astype(int)
        )
        steps = np.arange(-2, 3) if found else np.arange(-1, 2)
        nodes = distinct(near[:, None, None] + (steps[:, None] << _SHIFT) + steps) * spacing
        if found:
            nodes = nodes[shapely.contains_xy(footprint, *_centres(nodes, left, top))]
        found.append(nodes)
        spacing *= 2
    x, y = _centres(distinct(np.concatenate(found)), left, top)
    return np.floor(x).astype(int), np.floor(y).astype(int), shapely.intersects_xy(footprint, x, y)


def _centres(nodes: Ints, left: int, top: int) -> tuple[Floats, Floats]:
    return (nodes >> _SHIFT) + (left + 0.5), (nodes & (1 << _SHIFT) - 1) + (top + 0.5)
