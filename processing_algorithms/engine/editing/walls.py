"""Walls: where earthworks end at kept ground, or at the limit of their slopes' reach.

A wall's line is the exact limit. Its top and its foot are the two sides' surfaces carried up to it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..arrays import (
    Bools,
    Floats,
    Ints,
    Objects,
    Table,
    floored,
    groups,
    integers,
    locate,
    objects,
    runs,
)
from ..work import Work
from .geometry import patches
from .geometry.boxes import meeting
from .geometry.edges import Paths
from .geometry.footprints import buffered
from .plan import Plan
from .transitions.rims import outlines_of

_SPACING, _DOUBT = 0.5, 0.02  # in cells: of samples, and within which a centre is on neither side
_LEAST_HEIGHT, _WORTH_BUILDING = 0.01, 0.05  # in metres: anywhere on a wall, and at its highest
_ROUND_SEGMENTS = 64
_DOWN, _ACROSS = np.array(np.divmod(integers(25), 5)) - 2  # the cells around a sample


@dataclass(frozen=True)
class Walls(Table):
    row: Ints  # of the feature whose earthworks it holds
    line: Objects  # along its top, on the map
    length: Floats
    height: Floats  # its greatest
    holds_fill: Bools

    @classmethod
    def none(cls) -> Walls:
        return cls(np.empty(0, np.int64), objects([]), np.empty(0), np.empty(0), np.empty(0, bool))

    @classmethod
    def of(cls, plan: Plan, work: Work, near: Floats | None = None) -> Walls:
        """Perhaps only those within some boxes."""
        limits = [*_limits(plan)]
        if not limits:
            return cls.none()
        areas = objects(limit.area for limit in limits)
        lines = shapely.clip_by_rect(shapely.boundary(areas), *plan.ground.grid.window)
        paths = Paths.of(shapely.segmentize(shapely.line_merge(lines), _SPACING))
        x, y, top = paths.vertices.T
        row, height = _owners(plan, limits, paths), np.zeros(len(x))
        if near is not None:
            row[~np.isin(integers(len(x)), meeting(near, np.column_stack([x, y, x, y]))[1])] = -1
        at = np.flatnonzero(row >= 0)
        top[at], height[at] = _faces(plan, limits, paths.where(at), row[at], work)
        found = [
            wall
            for _, rows in groups(paths.path)
            for wall in _along(paths.vertices[rows], height[rows], row[rows], plan)
        ]
        return cls.stacked([cls.none(), *found])


class _Limit(NamedTuple):
    area: Any  # on whose border it lies
    rows: Ints | None  # the pieces whose slopes it ends; None for kept ground, which ends all


def _limits(plan: Plan) -> Iterator[_Limit]:
    pieces, scale, (inside, outside) = plan.pieces, plan.ground.scale, vars(plan.kept).values()
    if inside is not None or outside is not None:
        free = shapely.box(*plan.ground.grid.window.padded(9))
        free = free if outside is None else shapely.union_all(outside.polygons(scale))
        yield _Limit(
            free if inside is None else free - shapely.union_all(inside.polygons(scale)), None
        )
    walled = np.flatnonzero(np.isfinite(pieces.profiles.max_reach) & pieces.is_applied)
    for _, members in groups(pieces.stacking.edit[walled]):
        own = pieces[walled[members]]
        reach = own.profiles.max_reach[:1] * (-1 if own.profiles.is_inward[0] else 1)
        outline = outlines_of(own.footprints, own.stacking.edit, scale)
        yield _Limit(
            buffered(outline, reach, own.placed[:1].metric, _ROUND_SEGMENTS)[0], walled[members]
        )


def _owners(plan: Plan, limits: list[_Limit], paths: Paths) -> Ints:
    """For each sample, the nearest of the features that reach it and that its limit ends, or -1."""
    pieces, places = plan.pieces, paths.vertices[:, :2]
    row, sample = meeting(pieces.reach, np.hstack([places - 1, places + 1]))
    edit = np.array(
        [-1 if rows is None else pieces.stacking.edit[rows[0]] for _, rows in limits], np.int64
    )
    edit = edit[paths.shape[sample]]
    is_ended = (edit < 0) | (edit == pieces.stacking.edit[row])
    row, sample, own = row[is_ended], sample[is_ended], pieces.footprints
    distance = shapely.distance(shapely.points(places[sample]), own.plan[row])
    distance = np.maximum(distance - own.radius[row] / own.cell_side[row], 0)
    order = np.lexsort((-row, distance, sample))
    nearest, owners = order[runs(sample[order])[0]], np.full(len(places), -1, np.int64)
    owners[sample[nearest]] = row[nearest]
    return owners


def _faces(
    plan: Plan, limits: list[_Limit], paths: Paths, owner: Ints, work: Work
) -> tuple[Floats, Floats]:
    """The top at each sample, and how far the side within the limit is above the other."""
    x, y, _ = paths.vertices.T
    col, row = floored(x)[:, None] + _ACROSS, floored(y)[:, None] + _DOWN
    before, after = (
        ground.cells(col.ravel(), row.ravel()).reshape(col.shape)
        for ground in (plan.ground, plan.result(work))
    )
    sides, is_worked = np.zeros((2, *col.shape), bool), np.abs(after - before) > 0
    is_own = np.ones(col.shape, bool)
    for index, at in groups(paths.shape):
        work.check()
        area, rows = limits[index]
        for side, margin in zip(sides, (-_DOUBT, _DOUBT), strict=True):
            holds = shapely.contains_xy(area.buffer(margin), col[at] + 0.5, row[at] + 0.5)
            side[at] = holds == (margin < 0)
        if rows is not None and plan.pieces.profiles.has_slopes[rows[0]]:
            is_own[at] = _is_graded_by(plan, rows, col[at], row[at])

    further = _from_edge(plan, owner, col + 0.5, row + 0.5) - _from_edge(
        plan, owner, x[:, None], y[:, None]
    )
    offsets = np.array(
        [np.ones(col.shape), col + 0.5 - x[:, None], row + 0.5 - y[:, None], further]
    )
    weights = sides * ~np.isnan(after) / (0.1 + offsets[1] ** 2 + offsets[2] ** 2) ** 2
    inner, outer = ((integers(len(x)), nearest) for nearest in weights.argmax(axis=2))
    ground = plan.ground.sample(x, y)
    within, beyond = (
        np.where(is_worked[nearest], _carried(after, offsets, weight * is_worked), ground)
        for nearest, weight in zip((inner, outer), weights, strict=True)
    )
    # It is a wall only if the cells step as the surfaces do, and for this work.
    height, change = within - beyond, after - before
    is_wall = (height * (change[inner] - change[outer]) > 0) & (after[inner] != after[outer])
    is_wall |= (height * change[inner] > 0) & ~is_worked[outer]
    is_wall &= is_own[inner] & weights.any(axis=2).all(axis=0)
    return np.maximum(within, beyond), np.where(is_wall, height, 0)


def _is_graded_by(plan: Plan, rows: Ints, col: Ints, row: Ints) -> Bools:
    """Whether cells are in an edit's footprint or on its slopes."""
    own, daylight = plan.pieces.footprints[rows], plan.pieces.transitions.daylight[rows[0]]
    keys, place = patches.holding(np.zeros_like(col), col.clip(0), row.clip(0))
    bits = np.append(daylight.filled | daylight.cut, np.uint64(0))[locate(daylight.keys, keys)]
    outline = outlines_of(own, np.zeros(len(rows), np.int64), plan.ground.scale)[0]
    is_sloped = (bits >> place.astype(np.uint64)) & np.uint64(1) == 1
    return is_sloped | shapely.contains_xy(outline, col + 0.5, row + 0.5)


def _from_edge(plan: Plan, rows: Ints, x: Floats, y: Floats) -> Floats:
    """How many cells each row's points are into its transition."""
    own, is_inward = plan.pieces.footprints, plan.pieces.profiles.is_inward[rows]
    shapes, radius = own.plan[rows], (own.radius / own.cell_side)[rows, None]
    is_outlined = is_inward & (radius[:, 0] == 0)
    shapes[is_outlined] = shapely.boundary(shapes[is_outlined])
    distance = shapely.distance(shapes[:, None], shapely.points(x, y)) - radius
    return np.where(is_inward[:, None], np.abs(distance), np.maximum(distance, 0))


def _carried(heights: Floats, offsets: Floats, weights: Floats) -> Floats:
    """Fitted to cells' heights, at the samples: a plane, bent as transitions are if need be."""
    damping = np.diag([0, 1e-7, 1e-7, 1e-3]) * weights.sum(axis=1)[:, None, None] + 1e-12 * np.eye(
        4
    )
    normal = np.einsum("isc,jsc,sc->sij", offsets, offsets, weights) + damping
    known = np.einsum("isc,sc->si", offsets, weights * np.nan_to_num(heights))
    return np.linalg.solve(normal, known[..., None])[:, 0, 0]


def _along(vertices: Floats, height: Floats, row: Ints, plan: Plan) -> Iterator[Walls]:
    """The walls on one path of samples. Each goes halfway to the first sample that has none."""
    ground = plan.ground
    kind = np.sign(height) * (np.abs(height) > _LEAST_HEIGHT / ground.metres_high) * (row + 1)
    if (vertices[0, :2] == vertices[-1, :2]).all():  # a ring is opened where one wall ends
        order = (integers(len(row)) + np.argmax(kind != kind[0])) % (len(row) - 1)
        vertices, height, kind = vertices[order], height[order], kind[order]
    for first, count in zip(*runs(kind.astype(np.int64)), strict=True):
        own, highest = vertices[first : first + count], np.abs(height[first : first + count]).max()
        if not kind[first] or highest < _WORTH_BUILDING / ground.metres_high:
            continue
        ends = (vertices[[max(first - 1, 0), min(first + count, len(kind) - 1)]] + own[[0, -1]]) / 2
        ends[:, 2] = own[[0, -1], 2]
        line = np.vstack([ends[0], own, ends[1]])
        bends = (np.abs(np.diff(line, 2, axis=0)) > [1e-6, 1e-6, 1e-4]).any(axis=1)
        x, y, z = line[np.pad(bends, 1, constant_values=True)].T
        length = np.hypot(*ground.scale.at(x[1:], y[1:]).to_ground(np.diff(x), np.diff(y))).sum()
        on_map = shapely.linestrings(*ground.grid.to_map(x, y), z * ground.sign)
        values = int(abs(kind[first])) - 1, on_map, length, highest, kind[first] > 0
        yield Walls(
            *(
                np.array([value], old.dtype)
                for value, old in zip(values, vars(Walls.none()).values(), strict=True)
            )
        )
