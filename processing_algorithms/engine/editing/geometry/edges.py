"""The straight edges of shapes, and the frames in which distance to them is measured."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ...arrays import Floats, Ints, Objects, owners, runs, split
from ...grid import GroundScale, Window

# The columns of an array of edges: both ends in cell coordinates, and the heights there.
X0, Y0, Z0, X1, Y1, Z1 = range(6)


def single_parts(shapes: Objects) -> Objects:
    """Out of collections of any depth, and without the empty ones."""
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes = shapely.get_parts(shapes)
    return shapes[~shapely.is_empty(shapes)]


def paths_of(shapes: Objects) -> tuple[Floats, Ints, Ints]:
    """The vertices of every ring, line and point, with the path and the shape each is in."""
    paths, shape = shapes.copy(), np.arange(len(shapes))
    kinds = shapely.get_type_id(shapes)
    is_one_path = (kinds <= 3) & (shapely.get_num_interior_rings(shapes) == 0)
    if not is_one_path.all():
        is_area = shapely.get_dimensions(shapes) == 2
        paths[is_area] = shapely.boundary(shapes[is_area])
        paths, shape = shapely.get_parts(paths, return_index=True)
    vertices, path = shapely.get_coordinates(paths, include_z=True, return_index=True)
    return vertices, path, shape[path]


def edges_along(vertices: Floats, path: Ints, shape: Ints, count: int) -> Objects:
    """An array of edges for each of `count` shapes. A point is an edge of no length."""
    starts, lengths = runs(path)
    step = np.ones(len(path), int)
    step[starts + lengths - 1] = 0
    begins_edge = step.astype(bool)
    begins_edge[starts[lengths == 1]] = True
    first = np.flatnonzero(begins_edge)
    edges = np.hstack([vertices[first], vertices[first + step[first]]])
    return split(edges, np.bincount(shape[first], minlength=count))


def flat_edges(shapes: Objects) -> Objects:
    vertices, path, shape = paths_of(shapes)
    vertices[:, 2] = 0
    return edges_along(vertices, path, shape, len(shapes))


def edges_near(
    per_edit: Objects, window: Window, margin: Floats, *, whole_rows: bool = False
) -> tuple[Floats, Ints]:
    """The edges within each edit's margin (in cells) of a window, as columns, and their edits."""
    edges = np.concatenate([np.empty((0, 6)), *per_edit]).T
    edit = owners(np.fromiter(map(len, per_edit), int, len(per_edit)))
    margin = margin[edit]
    is_near = np.minimum(edges[Y0], edges[Y1]) - margin <= window.bottom
    is_near &= np.maximum(edges[Y0], edges[Y1]) + margin >= window.top
    if not whole_rows:
        is_near &= np.minimum(edges[X0], edges[X1]) - margin <= window.right
        is_near &= np.maximum(edges[X0], edges[X1]) + margin >= window.left
    return edges.compress(is_near, axis=1), edit[is_near]


class Frames(NamedTuple):
    """Each edge's own ground axes: `u` along it from its middle, and `v` across it.

    An edge keeps the ground scale at its middle, so distance stays continuous where that varies.
    """

    middle_x: Floats
    middle_y: Floats
    u_per_x: Floats
    u_per_y: Floats
    v_per_x: Floats
    v_per_y: Floats
    half_length: Floats
    middle_z: Floats
    z_per_u: Floats

    @classmethod
    def of(cls, edges: Floats, scale: GroundScale) -> Frames:
        x, y, z = (edges[:3] + edges[3:]) / 2
        metric = scale.at(x, y)
        east, south = metric.to_ground(edges[X1] - edges[X0], edges[Y1] - edges[Y0])
        length = np.hypot(east, south)
        divisor = np.where(length > 0, length, 1)
        cos, sin = np.where(length > 0, east / divisor, 1), south / divisor
        a, b, c = metric
        grade = np.where(length > 0, (edges[Z1] - edges[Z0]) / divisor, 0)
        return cls(
            x, y, cos * a, cos * b + sin * c, -sin * a, cos * c - sin * b, length / 2, z, grade
        )

    def take(self, rows: Ints) -> Frames:
        return Frames(*(column.take(rows, mode="clip") for column in self))

    def locate(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        dx, dy = x - self.middle_x, y - self.middle_y
        return self.u_per_x * dx + self.u_per_y * dy, self.v_per_x * dx + self.v_per_y * dy
