"""A DEM from a survey's points, lines or faces."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from ..arrays import Bools, Floats, Objects, integers, objects, runs
from ..editing.geometry.edges import Paths, parts_of
from ..editing.geometry.footprints import Footprints, in_cells
from ..editing.kept import Kept
from ..errors import TerrainError
from ..grid import Grid, GroundScale, Window
from ..ground import Ground
from ..limits import MAX_SURVEY_POINTS
from ..mesh.faces import Faces
from ..mesh.survey import Spots, Survey, fanned
from ..rasters import crs
from ..rasters.formats import Destination
from ..rasters.layout import Layout, check_size
from ..rasters.output import RasterOutput
from ..rasters.source import check_grid
from ..rasters.staging import Staging
from ..round_numbers import rounded
from ..translation import tr
from ..units import Unit
from ..work import Work

_USUAL_SIDES = (
    300,
    3000,
)  # in cells, between which a default cell is a quarter of the points' spacing
_ON_A_CENTRE = 1e-3  # in cells
_SAME_HEIGHT = 0.005  # in metres
_SAMPLED_PLACES = 10_000
_TILE = 2048, 256


class Surveyed(NamedTuple):
    """Shapes whose Z is their height, in the CRS of the DEM to be."""

    shapes: Objects
    name_of: Callable[[int], str]  # by place


@dataclass(frozen=True)
class Building:
    """What the DEM is to be."""

    destination: Destination
    cell: float | None
    wkt: str
    height_unit: Unit | None
    boundary: Objects | None = None

    def from_survey(
        self,
        survey: Surveyed,
        breaklines: Surveyed,
        staging: Staging,
        warn: Callable[[str], object],
        work: Work,
    ) -> Grid:
        count, shapes = len(survey.shapes), np.append(survey.shapes, breaklines.shapes)
        check_points(int(shapely.get_num_coordinates(shapes).sum()))
        parts, feature = parts_of(shapes)
        paths, dimensions = Paths.of(parts), shapely.get_dimensions(parts)
        starts, counts = runs(paths.path)
        are_faces = bool((dimensions[feature < count] == 2).all())
        if are_faces and count == len(shapes) and len(starts) == len(parts) and counts.max() <= 5:
            corners = starts + np.minimum(integers(4)[:, None], counts - 2)
            return self.from_faces(fanned(paths.vertices.T, corners), staging, work)

        def name_place(x: float, y: float) -> str:
            return "{:.12g}, {:.12g}".format(
                *np.round(np.array(grid.to_map(*np.add([x, y], 0.5))), 7)
            )

        grid, feature = self._grid(paths.vertices.T), feature[paths.shape]
        x, y, z = _at_centres(paths.vertices.T, grid)
        goes_on = np.flatnonzero(np.diff(paths.path) == 0)
        faces = Survey(
            Spots(x, y, z, feature, (feature >= count).astype(np.int64)),
            np.array([goes_on, goes_on + 1]),
            _SAME_HEIGHT / ((self.height_unit and self.height_unit.metres) or 1),
            lambda at: survey.name_of(at) if at < count else breaklines.name_of(at - count),
            name_place,
            has_contours=_are_contours(paths, feature < count),
        ).faces(warn, work.part(0, 0.5))
        outline = (
            objects([shapely.union_all(shapely.make_valid(survey.shapes))]) if are_faces else None
        )
        return self._write(faces, grid, [self.boundary, outline], staging, work.part(0.5, 1))

    def from_faces(self, faces: Faces, staging: Staging, work: Work) -> Grid:
        """On the map."""
        _check_has_area(faces)
        grid = self._grid(faces.vertices)
        faces = Faces(_at_centres(faces.vertices, grid), faces.corners)
        return self._write(faces, grid, [self.boundary], staging, work)

    def placed(self, faces: Faces, wkt: str, unit: Unit) -> Faces:
        """From coordinates in some unit and CRS, which is the DEM's if it is not known."""
        wkt, (x, y, z) = wkt or self.wkt, faces.vertices
        if wkt and crs.is_in_degrees(wkt):
            if np.abs(y).max() > 90:
                raise TerrainError(tr("The coordinates are not in degrees. Give a projected CRS."))
        # Programs write "foot" for the US survey foot, which would move a site by metres.
        elif abs((factor := unit.per(crs.length_unit(wkt))) - 1) > 1e-5:
            x, y = x * factor, y * factor
        x, y = crs.reprojection(wkt, self.wkt)(x, y)
        if not np.isfinite(x + y).all():
            raise TerrainError(
                tr("The surface lies outside the area of its CRS, or of TARGET_CRS.")
            )
        return Faces(np.array([x, y, z]), faces.corners)

    def _grid(self, points: Floats) -> Grid:
        """Its cells' edges are at multiples of their size, unless the points lie on centres."""
        low, high = points[:2].min(axis=1), points[:2].max(axis=1)
        if not (high > low).all():
            raise _no_area()
        longest, spacing = (high - low).max(), math.sqrt((high - low).prod() / points.shape[1])
        cell = self.cell or rounded(float(np.clip(spacing / 4, *longest / np.flip(_USUAL_SIDES))))
        check_size(*(high - low) / cell)
        shift = _centres_shift(points[:2] / cell) * cell
        west, south = np.floor((low - shift) / cell + 1e-6)
        east, north = np.ceil((high - shift) / cell - 1e-6)
        transform = (
            float(west * cell + shift[0]),
            cell,
            0.0,
            float(north * cell + shift[1]),
            0.0,
            -cell,
        )
        grid = Grid(max(int(east - west), 1), max(int(north - south), 1), transform, self.wkt)
        check_grid(grid, tr("The output"))
        return grid

    def _write(
        self, faces: Faces, grid: Grid, limits: list[Objects | None], staging: Staging, work: Work
    ) -> Grid:
        _check_has_area(faces)
        ground, window, kept = (
            Ground(grid, GroundScale.uniform(grid), faces.heights),
            grid.window,
            [],
        )
        for polygons in (each for each in limits if each is not None):
            zeros = np.zeros(len(polygons))
            kept.append(
                Kept(outside=Footprints.of(in_cells(polygons, ground), zeros, zeros, ground))
            )
            corners = shapely.total_bounds(polygons)
            window = grid.window_over(corners.tolist()).clipped(window)
        found = []

        def heights_in(tile: Window) -> Floats:
            tile = tile.shifted(window.left, window.top)
            heights, blocks = faces.heights(tile).astype(np.float32), tile.aligned(8)
            for each in kept:
                if (is_out := each.cells(blocks, ground.scale)) is not None:
                    heights[is_out[tile.within(blocks)]] = np.nan
            found.append(not np.isnan(heights).all())
            return heights

        layout = Layout(
            grid.cropped(window), unit=self.height_unit.symbol if self.height_unit else ""
        )
        if window.cells:
            with RasterOutput(self.destination, layout, staging) as output:
                output.fill(heights_in, layout.grid.window.tiles(*_TILE), work)
        if not any(found):
            raise TerrainError(
                tr("No cell is on the surface. Check PIXEL_SIZE, and the CRS of any BOUNDARY.")
            )
        return layout.grid


def check_points(count: int) -> None:
    if count > MAX_SURVEY_POINTS:
        raise TerrainError(
            tr("A survey is limited to {count:,} points. Thin it, or build it in parts.").format(
                count=MAX_SURVEY_POINTS
            )
        )


def _centres_shift(places: Floats) -> Floats:
    """Of a grid whose centres most places lie on. Round coordinates alone are no sign of one."""
    places = places[:, :: places.shape[1] // _SAMPLED_PLACES + 1]
    turns = np.exp(2j * np.pi * (places % 1))
    usual = np.median(turns.real, axis=1) + 1j * np.median(turns.imag, axis=1)
    is_on = (np.abs(turns - usual[:, None]) < 2 * np.pi * _ON_A_CENTRE).all(axis=0)
    if is_on.mean() <= 0.5:
        return np.zeros(2)
    are_round = np.abs(usual - 1).max() < 2 * np.pi * _ON_A_CENTRE
    adjoin = all(1 in np.diff(np.unique(np.round(values))) for values in places[:, is_on])
    return np.zeros(2) if are_round and not adjoin else np.round(np.angle(-usual) / (2 * np.pi), 7)


def _at_centres(points: Floats, grid: Grid) -> Floats:
    """A point that misses a centre by rounding is put on it, so that an outermost one counts."""
    places = np.array(grid.to_cells(points[0], points[1])) - 0.5
    nearest = np.round(places)
    return np.vstack(
        [np.where(np.abs(places - nearest) < _ON_A_CENTRE / 4, nearest, places), points[2]]
    )


def _are_contours(paths: Paths, is_surveyed: Bools) -> bool:
    """Whether the survey has lines, and all are level."""
    steps = np.diff(paths.vertices[:, 2])[(np.diff(paths.path) == 0) & is_surveyed[1:]]
    return bool(len(steps)) and not steps.any()


def _check_has_area(faces: Faces) -> None:
    if not len(faces):
        raise _no_area()


def _no_area() -> TerrainError:
    return TerrainError(
        tr("The survey covers no area. It needs three points that are not in a line.")
    )
