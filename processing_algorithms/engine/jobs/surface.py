"""A DEM as a file of triangles."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..arrays import Objects, objects
from ..editing.geometry.footprints import in_cells
from ..errors import TerrainError
from ..formats.dxf import write_dxf
from ..formats.gltf import write_glb
from ..formats.landxml import write_landxml
from ..formats.model import Model
from ..formats.solids import write_obj, write_stl
from ..grid import Window
from ..ground import Ground
from ..limits import MAX_MESH_SIDE
from ..mesh.faces import Faces
from ..mesh.fitting import Heights, fitted
from ..mesh.outlines import between_centres
from ..rasters import crs
from ..rasters.staging import Staging, file_calls
from ..translation import tr
from ..units import Units
from ..work import Work
from .plane import Plane

WRITERS = {
    "xml": write_landxml,
    "dxf": write_dxf,
    "glb": write_glb,
    "obj": write_obj,
    "stl": write_stl,
}
_FOR_MAPS = "xml", "dxf"  # they keep a CRS whose scale is not true
_ROUNDING = 0.002  # of the tolerance, left for the file's


class Meshed(NamedTuple):
    triangles: int
    moved_to: str  # the EPSG code of the CRS, if it is not the DEM's


def export_mesh(
    ground: Ground,
    units: Units,
    tolerance: float,
    path: str,
    staging: Staging,
    work: Work,
    *,
    areas: Objects | None = None,
    breaklines: Objects | None = None,
    on_lines: Heights | None = None,
) -> Meshed:
    """Into the staging. The shapes are in the DEM's CRS."""
    place, extension = staging.place_for(path), Path(path).suffix[1:].lower()
    lines = _at_centres(objects([]) if breaklines is None else breaklines, ground)
    lines = np.where(shapely.get_dimensions(lines) == 2, shapely.boundary(lines), lines)
    wanted = None if areas is None else shapely.union_all(_at_centres(areas, ground))
    area = _area_within(wanted, ground, work.part(0, 0.05))
    faces = fitted(
        ground, area, lines, max(tolerance * (1 - _ROUNDING), 1e-9), work.part(0.05, 0.7), on_lines
    )

    grid, (x, y, z) = ground.grid, faces.vertices
    plane = Plane.of(grid, units, true_to_scale=extension not in _FOR_MAPS)
    vertices = work.quiet().apart(lambda _: plane.place(*grid.to_map(x + 0.5, y + 0.5), z))
    on_map = Faces(vertices, faces.corners[:: 1 if grid.is_mirrored else -1])
    model = Model(on_map, Path(path).stem, plane.unit, plane.wkt, crs.epsg_code(plane.wkt))
    with file_calls(Path(path)):
        WRITERS[extension](model, place, work.part(0.7, 1))
    return Meshed(len(faces), model.epsg if plane.is_moved else "")


def _at_centres(shapes: Objects, ground: Ground) -> Objects:
    return shapely.transform(in_cells(shapes, ground), lambda xy: xy - 0.5)


def _area_within(wanted: Any, ground: Ground, work: Work) -> Any:
    window = ground.grid.window
    if wanted is not None and not wanted.is_empty:
        window = Window.around(np.array([wanted.bounds])).padded(1).clipped(window)
    if window.cells > MAX_MESH_SIDE**2:
        raise TerrainError(
            tr("A surface is limited to {side:,} × {side:,} cells. Give AREAS.").format(
                side=MAX_MESH_SIDE
            )
        )
    area = between_centres(ground, window, work)
    parts = shapely.get_parts(area if wanted is None else area & wanted)
    if not len(parts := parts[shapely.area(parts) > 1e-6]):
        raise TerrainError(
            tr("There is no surface to write: no two by two cells have data.")
            if wanted is None
            else tr("AREAS cover no data of the DEM. Check that both have the right CRS.")
        )
    return shapely.multipolygons(parts)
