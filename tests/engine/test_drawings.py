"""A design's CAD drawing, on DEMs as they come."""

import numpy as np
import pytest
import shapely
from osgeo import ogr
from support.files import write_dem
from terrain_smith.processing_algorithms.engine.arrays import objects
from terrain_smith.processing_algorithms.engine.editing.edits import Edits
from terrain_smith.processing_algorithms.engine.jobs.drawing import export_drawing
from terrain_smith.processing_algorithms.engine.jobs.edit import edit_dem
from terrain_smith.processing_algorithms.engine.rasters.dem import Dem
from terrain_smith.processing_algorithms.engine.rasters.source import DemSource
from terrain_smith.processing_algorithms.engine.rasters.staging import Staging
from terrain_smith.processing_algorithms.engine.work import Work

RAMP = np.tile(500 + np.arange(100, dtype=np.float32) / 10, (100, 1))


def drawn(path):
    """The lines by layer, for a round edit in the middle of the DEM that raises it by 1."""
    drawing, lines = f"{path}.dxf", {}
    with Dem(DemSource(path)) as dem, Staging() as staging:
        circle = shapely.transform(shapely.Point(50, 50).buffer(20), dem.grid.points_to_map)
        edits = Edits.of([circle], target="offset", height=1)
        plan = edit_dem(dem, edits, None, staging, Work()).plan
        export_drawing(plan, dem.units, objects([]), objects([]), 1, drawing, staging, Work())
        staging.publish()
    with ogr.ExceptionMgr(useExceptions=True), ogr.Open(drawing) as file:
        for feature in file.GetLayer():
            line = shapely.from_wkb(bytes(feature.GetGeometryRef().ExportToIsoWkb()))
            lines.setdefault(feature["Layer"], []).append(line)
    return lines


def heights(lines):
    return shapely.get_coordinates(lines, include_z=True)[:, 2]


def test_lines_break_at_a_void(tmp_path):
    holed = RAMP.copy()
    holed[20:40, 40:60] = np.nan
    lines = drawn(write_dem(tmp_path / "dem.tif", holed, NoDataValue=np.nan))
    assert 0.7 < shapely.length(lines["OUTLINES"]).sum() / (40 * np.pi) < 0.9
    assert heights(lines["OUTLINES"] + lines["CONTOURS"]).min() > 500


def test_degrees_and_feet_become_metres(tmp_path):
    transform = 15, 2e-5, 0, 60, 0, -1e-5
    lines = drawn(write_dem(tmp_path / "dem.tif", RAMP, transform, "EPSG:4326", UnitType="ft"))
    (outline,) = lines["OUTLINES"]
    assert outline.length == pytest.approx(40 * np.pi * 1.114, rel=0.005)
    assert heights(outline).mean() == pytest.approx(506 * 0.3048, abs=0.05)


def test_depths_lie_below_zero(tmp_path):
    lines = drawn(write_dem(tmp_path / "dem.tif", RAMP, crs="EPSG:32633+5715"))
    assert heights(lines["OUTLINES"]).mean() == pytest.approx(-504, abs=0.2)
    assert heights(lines["CONTOURS"]).max() < -500
