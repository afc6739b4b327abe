"""From QGIS geometries, as people draw and save them, to valid shapes in the DEM's CRS."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from qgis.core import (
    Qgis,
    QgsAbstractGeometry,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
    QgsLineString,
    QgsPolygon,
    QgsRectangle,
    QgsUnitTypes,
    QgsWkbTypes,
)

from ..engine.arrays import Floats, Objects, objects
from ..engine.editing.edges import paths_of, single_parts
from ..engine.grid import Grid

_TOLERANCE = 2e-4  # in cells, by which straight edges may stray from a curve
_MOST_PIECES = 2000  # that one edge is cut into
_NEARBY = (
    300_000  # in metres; further from the DEM than this, shapes are cut off before they are moved
)
_FACETED_TYPES = (Qgis.WkbType.Triangle, Qgis.WkbType.TIN, Qgis.WkbType.PolyhedralSurface)
_PLAIN_TYPES = {
    (kind + dimensions).to_bytes(4, "little")
    for kind in range(1, 7)
    for dimensions in (0, 1000, 1 << 31)
}


class Placement:
    """Brings one layer's geometries onto a grid. One without a CRS is taken to have the other's."""

    def __init__(
        self, crs: QgsCoordinateReferenceSystem, grid: Grid, context: QgsCoordinateTransformContext
    ) -> None:
        _, a, b, _, c, d = grid.transform
        self._tolerance = self._own_tolerance = _TOLERANCE * abs(a * d - b * c) ** 0.5
        self._transform = QgsCoordinateTransform(
            crs.horizontalCrs(),
            QgsCoordinateReferenceSystem.fromWkt(grid.crs).horizontalCrs(),
            context,
        )
        self._is_moved = self._transform.isValid() and not self._transform.isShortCircuited()
        self._nearby = None
        if self._is_moved:
            to_own = QgsUnitTypes.fromUnitToUnitFactor
            self._own_tolerance *= to_own(
                self._transform.destinationCrs().mapUnits(), crs.mapUnits()
            )
            self._nearby = self._around(
                grid, _NEARBY * to_own(Qgis.DistanceUnit.Meters, crs.mapUnits())
            )

    def parsed(self, wkb: Sequence[bytes]) -> Objects:
        """Curves become edges. None stands for a geometry that is missing or empty."""
        plain = [data if data[1:5] in _PLAIN_TYPES else self._straightened(data) for data in wkb]
        with np.errstate(invalid="ignore"):
            shapes = shapely.from_wkb(objects(plain), on_invalid="ignore")
        for row in np.flatnonzero(shapely.is_missing(shapes)).tolist():
            shapes[row] = shapely.from_wkb(
                self._straightened(wkb[row], mend=True), on_invalid="ignore"
            )
        shapes[shapely.is_empty(shapes)] = None
        return shapes

    def moved(self, shapes: Objects) -> Objects:
        """Long edges get vertices so that they can bend. A shape far from the DEM becomes None."""
        if not self._is_moved or not len(shapes):
            return shapes
        shapes = shapes.copy()
        if self._nearby is not None:
            is_far = ~shapely.covers(self._nearby, shapely.envelope(shapes))
            shapes[is_far] = shapely.intersection(shapes[is_far], self._nearby)
            shapes[shapely.is_empty(shapes)] = None
        rows = np.flatnonzero(~shapely.is_missing(shapes))
        longest = self._longest_straight(shapes[rows])
        bent = np.isfinite(longest)
        shapes[rows[bent]] = shapely.segmentize(shapes[rows[bent]], longest[bent])
        shapes = shapely.transform(shapes, self._moved_points, include_z=True)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        return shapes

    def _around(self, grid: Grid, margin: float) -> Any:
        try:
            box = self._transform.transformBoundingBox(
                QgsRectangle(*grid.extent()), Qgis.TransformDirection.Reverse
            )
        except QgsCsException:
            return None
        box.grow(margin)
        return shapely.box(box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())

    def _straightened(self, wkb: bytes, *, mend: bool = False) -> bytes | None:
        geometry = QgsGeometry()
        geometry.fromWkb(wkb)
        if geometry.isEmpty():
            return None
        tolerance = QgsAbstractGeometry.SegmentationToleranceType.MaximumDifference
        geometry = QgsGeometry(geometry.constGet().segmentize(self._own_tolerance, tolerance))
        geometry.get().dropMValue()
        if QgsWkbTypes.flatType(geometry.wkbType()) in _FACETED_TYPES:
            # QGIS calls a mesh one part, so its faces are taken from its vertices.
            faces = geometry.constGet().coordinateSequence()
            rings = ([QgsLineString(ring) for ring in face] for face in faces)
            polygons = [QgsGeometry(QgsPolygon(outer, holes)) for outer, *holes in rings]
            geometry = QgsGeometry.collectGeometry(polygons)
        return (geometry.makeValid() if mend else geometry).asWkb().data() or None

    def _moved_points(self, points: Floats) -> Floats:
        """Heights stay as they are. A point that cannot be moved becomes infinite."""
        if len(points) < 1:
            return points
        line = QgsGeometry()
        line.fromWkb(b"\1\2\0\0\0" + len(points).to_bytes(4, "little") + points[:, :2].tobytes())
        moved = points.copy()
        try:
            line.transform(self._transform)
            moved[:, :2] = np.frombuffer(line.asWkb().data(), offset=9).reshape(-1, 2)
        except QgsCsException:
            half = len(points) // 2
            if half:
                return np.vstack(
                    [self._moved_points(points[:half]), self._moved_points(points[half:])]
                )
            moved[:, :2] = np.inf
        return moved

    def _longest_straight(self, shapes: Objects) -> Floats:
        """For each shape, the longest edge that moves without bending; infinite if all do."""
        parts, shape = shapely.get_parts(shapes, return_index=True)
        vertices, path, part = paths_of(parts)
        first = np.flatnonzero(path[1:] == path[:-1])
        start, end = vertices[first, :2], vertices[first + 1, :2]
        moved = self._moved_points(vertices[:, :2]) @ [1, 1j]
        third = self._moved_points((2 * start + end) / 3) @ [1, 1j]
        with np.errstate(all="ignore"):
            chord = moved[first + 1] - moved[first]
            stray = np.abs(((third - moved[first]) / chord).imag * np.abs(chord))
            pieces = np.minimum(np.sqrt(1.5 * stray / self._tolerance), _MOST_PIECES)
        bends = pieces > 1
        longest = np.full(len(shapes), np.inf)
        np.minimum.at(
            longest, shape[part[first[bends]]], np.hypot(*(end - start)[bends].T) / pieces[bends]
        )
        return longest


def repaired(shape: Any) -> Any:
    """Valid, with parts that overlap merged. None if a polygon has no area at all."""
    parts = single_parts(objects([shape]))
    is_area = shapely.get_dimensions(parts) == 2
    pieces = single_parts(shapely.make_valid(parts[is_area]))
    area = shapely.union_all(pieces[shapely.get_dimensions(pieces) == 2])
    rest = shapely.make_valid(parts[~is_area])
    if not len(rest):
        return None if area.is_empty else area
    if area.is_empty and len(set(shapely.get_type_id(rest))) == 1:
        return (
            shapely.multilinestrings if shapely.get_dimensions(rest[0]) else shapely.multipoints
        )(rest)
    return shapely.geometrycollections([*shapely.get_parts(area), *rest])
