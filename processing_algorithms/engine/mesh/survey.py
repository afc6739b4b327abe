"""A surface through surveyed points and lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..arrays import Bools, Floats, Ints, Table, integers, runs
from ..errors import TerrainError
from ..translation import some_of, tr
from ..work import Work
from .faces import Faces, signed_areas
from .terraces import break_terraces
from .tin import resolution
from .triangulating import real_triangles, triangulated

_TOUCHING = 2  # in units of the resolution
_FAULTS_NAMED = 5


@dataclass(frozen=True)
class Spots(Table):
    """Vertices, in cells from the grid's first centre."""

    x: Floats
    y: Floats
    z: Floats  # NaN takes the height of another at the same spot
    feature: Ints
    rank: Ints  # at one spot, only the highest counts


@dataclass(frozen=True)
class Survey:
    spots: Spots
    segments: Ints  # two rows of indices
    slack: float  # by which heights at one spot may differ
    name_feature: Callable[[int], str]
    name_place: Callable[[float, float], str]
    has_contours: bool = False

    def faces(self, warn: Callable[[str], object], work: Work) -> Faces:
        """Over the convex hull."""
        span = float(max(self.spots.x.max(), self.spots.y.max()))
        unit = resolution(span)
        spots = self._agreed(self.spots, unit, warn)
        spots, segments = work.quiet().apart(lambda _: _noded(spots, self.segments, unit))
        if len(spots) > len(self.spots):
            spots = self._agreed(spots, unit, warn)
        tin = triangulated(np.array([spots.x, spots.y, spots.z]), segments, span, work)
        tin.close_hull()
        if self.has_contours:
            break_terraces(tin, work.quiet())
        return Faces.using(tin.points(), tin.corners(real_triangles(tin)))

    def _agreed(self, spots: Spots, unit: float, warn: Callable[[str], object]) -> Spots:
        """Rounded, and with one height for all at a spot."""
        col, row = (np.round(values / unit).astype(np.int64) for values in (spots.x, spots.y))
        keys, rank = (row << 32) + col, np.where(np.isnan(spots.z), -1, spots.rank)
        order = np.argsort(keys * 4 - rank, kind="stable")
        starts, counts = runs(keys[order])
        counted = np.where(
            rank[order] == rank[order[starts]].repeat(counts), spots.z[order], np.nan
        )
        low, high = np.fmin.reduceat(counted, starts), np.fmax.reduceat(counted, starts)
        if len(lacking := order[starts[np.isnan(low)]]):
            text = tr("{feature} has no height at {place}, and no point there gives it one.")
            place = self.name_place(spots.x[lacking[0]], spots.y[lacking[0]])
            raise TerrainError(
                text.format(feature=self.name_feature(spots.feature[lacking[0]]), place=place)
            )

        def listed(is_chosen: Bools) -> str:
            chosen = np.flatnonzero(is_chosen)
            lines = [
                self._conflict(spots[order[starts[at] : starts[at] + counts[at]]])
                for at in chosen[:_FAULTS_NAMED]
            ]
            more = tr("{count:,} more spots are like these.").format(count=len(chosen) - len(lines))
            return "\n".join([*lines, more] if len(chosen) > len(lines) else lines)

        if conflicts := listed(high - low > self.slack):
            raise TerrainError(
                tr("Heights conflict. Correct or remove one of each.") + f"\n{conflicts}"
            )
        z = np.empty(len(spots))
        z[order] = ((low + high) / 2).repeat(counts)
        if overruled := listed(np.fmax.reduceat(np.abs(z - spots.z)[order], starts) > self.slack):
            warn(
                tr("Where heights conflict with a breakline’s, the breakline holds.")
                + f"\n{overruled}"
            )
        return replace(spots, x=col * unit, y=row * unit, z=z)

    def _conflict(self, spots: Spots) -> str:
        pair = spots[np.array([np.nanargmin(spots.z), np.nanargmax(spots.z)], np.int64)]
        heights = [
            f"{z:.10g} ({self.name_feature(f)})" for z, f in zip(pair.z, pair.feature, strict=True)
        ]
        return f"{self.name_place(pair.x[0], pair.y[0])}: {some_of(heights)}"


def _noded(spots: Spots, segments: Ints, unit: float) -> tuple[Spots, Ints]:
    """With a vertex on each segment wherever another crosses it or a spot touches it."""
    places = spots.x + 1j * spots.y
    segments = segments[:, places[segments[0]] != places[segments[1]]]
    if not segments.size:
        return spots, segments
    (start, end), xy = places[segments], np.column_stack([spots.x, spots.y])
    tree, step = shapely.STRtree(shapely.linestrings(xy[segments.T])), end - start

    reach = _TOUCHING * unit
    spot, touched = tree.query(shapely.box(*(xy - reach).T, *(xy + reach).T))
    at = (places[spot] - start[touched]) / step[touched]
    is_on = (at.real > 1e-9) & (at.real < 1 - 1e-9) & (np.abs(at.imag * step[touched]) < reach)

    one, other = tree.query(tree.geometries)
    one, other = one[one < other], other[one < other]
    first, last = ((ends[other] - start[one]) / step[one] for ends in (start, end))
    with np.errstate(all="ignore"):
        theirs = first.imag / (first.imag - last.imag)
        ours = first.real + theirs * (last.real - first.real)
    clear = np.minimum(
        *(np.minimum(s, 1 - s) * np.abs(step[e]) for s, e in ((ours, one), (theirs, other)))
    )
    one, other, ours, theirs = (values[clear > reach] for values in (one, other, ours, theirs))
    crossing = start[one] + ours * step[one]

    cut = np.concatenate([touched[is_on], one, other])
    share = np.concatenate([at.real[is_on], ours, theirs])
    place = np.concatenate([places[spot[is_on]], crossing, crossing])
    begun, ended = spots[segments[0, cut]], spots[segments[1, cut]]
    added = replace(begun, x=place.real, y=place.imag, z=begun.z + share * (ended.z - begun.z))
    count = segments.shape[1]
    owner = np.concatenate([integers(count), cut, integers(count)])
    order = np.lexsort((np.concatenate([np.zeros(count), share, np.ones(count)]), owner))
    chain = np.concatenate([segments[0], len(spots) + integers(len(cut)), segments[1]])[order]
    goes_on = np.flatnonzero(np.diff(owner[order]) == 0)
    return Spots.stacked([spots, added]), np.array([chain[goes_on], chain[goes_on + 1]])


def fanned(vertices: Floats, corners: Ints) -> Faces:
    """From faces of four corners, in rows. A triangle repeats its last."""
    halves = [signed_areas(*vertices[:2, corners[[0, 1 + half, 2 + half]]]) for half in (0, 1)]
    corners = np.where(halves[0] * halves[1] < 0, np.roll(corners, 1, axis=0), corners)
    both = np.hstack([corners[:3], corners[[0, 2, 3]]])
    return Faces.using(vertices, both[:, signed_areas(*vertices[:2, both]) != 0])
