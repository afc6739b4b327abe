"""From a survey to the documents, each at one and at ten times the size, beside any peer."""

import shutil

import numpy as np
import shapely
from osgeo import gdal
from support.files import EAST, NORTH, extent, read_dem, run, write_dem, write_edits
from support.log import Log

from .peers import library_time
from .workloads import best_time, pads, terrain

SIDES = 1000, 3162


def ground(side):
    return terrain(f"{side}.tif", side, relief=side / 16, EROSION=0.5)


def ours(algorithm, **given):
    return best_time(lambda: run(algorithm, **given), 2)


def show(name, time, peer=None, goal=""):
    beside = f"{peer:.2f} s | {peer / time:.1f}x" if peer else " | "
    print(f"| {name} | {time:.2f} s | {beside} | {goal} |")


def surveys():
    print("| Job | Ours | Peer | Ratio | Goal |")
    for side, count in zip(SIDES, (100_000, 1_000_000), strict=True):
        random, heights = np.random.default_rng(1), read_dem(ground(side))
        x, y = random.uniform(0, side, (2, count))
        points = shapely.points(x + EAST, y + NORTH, heights[-1 - y.astype(int), x.astype(int)])
        survey = write_edits(f"{count}.gpkg", points)
        given = {"PIXEL_SIZE": 1, "OUTPUT": "out.tif"}
        data = {"INTERPOLATION_DATA": f"{survey}::~::1::~::-1::~::0", "EXTENT": extent(side, side)}
        peer = count == 100_000 and best_time(
            lambda d=data | given: run("qgis:tininterpolation", METHOD=0, **d), 1
        )
        show(
            f"`builddem`, {count:,} points",
            ours("builddem", INPUT=survey, **given),
            peer,
            "10x" * bool(peer),
        )

        run("exportmesh", log := Log(), INPUT=f"{side}.tif", OUTPUT="tin.xml")
        show(
            f"`importlandxml`, {log.notes[0][:-1]}", ours("importlandxml", INPUT="tin.xml", **given)
        )

        holes = [
            shapely.Point(p).buffer(random.uniform(2, 20))
            for p in random.uniform(22, side - 22, (count // 667, 2))
        ]
        for hole in holes:
            left, top, right, bottom = map(int, hole.bounds)
            row, col = np.mgrid[top:bottom, left:right]
            heights[top:bottom, left:right][shapely.contains_xy(hole, col, row)] = -9999
        holed = write_dem("holed.tif", heights, NoDataValue=-9999)
        peer = best_time(lambda holed=holed: gdal_fill(holed))
        show(
            f"`fillvoids`, {len(holes):,} holes",
            ours("fillvoids", INPUT=holed, OUTPUT="out.tif"),
            peer,
            "1x",
        )


def gdal_fill(source):
    with gdal.Open(shutil.copy(source, "peer.tif"), gdal.GA_Update) as dem:
        gdal.FillNodata(dem.GetRasterBand(1), None, 100, 0)


def documents():
    print("| Job | Ours | Peer | Ratio | Goal |")
    for side, count in zip(SIDES, (100, 1000), strict=True):
        dem, areas = ground(side), pads(f"{side}.gpkg", count, side)
        for tolerance in (0.1, 0.5):
            peer, triangles = library_time("pydelatin", 2, dem, tolerance)
            run("exportmesh", log := Log(), INPUT=dem, TOLERANCE=tolerance, OUTPUT="m.glb")
            share = int(log.notes[0].split()[0].replace(",", "")) / triangles
            time = ours("exportmesh", INPUT=dem, TOLERANCE=tolerance, OUTPUT="m.glb")
            show(
                f"`.glb` of {side}² within {tolerance}, {share:.2f} x {triangles:,.0f} faces",
                time,
                peer,
                "1x",
            )
        for extension in ("xml", "dxf", "obj", "stl"):
            show(
                f"`.{extension}` of {side}² within 0.5",
                ours("exportmesh", INPUT=dem, TOLERANCE=0.5, OUTPUT=f"m.{extension}"),
            )
        dug = {
            "INPUT": dem,
            "EDITS": areas,
            "TARGET": "rim_min",
            "HEIGHT": -2,
            "TRANSITION": "slope",
        }
        show(f"`editdem` of {count:,} ponds", ours("editdem", **dug, OUTPUT="dug.tif"))
        show(
            "The same with `DAYLIGHT` and `OUTPUT_HTML`",
            ours("editdem", **dug, OUTPUT="dug.tif", DAYLIGHT="d.gpkg", OUTPUT_HTML="r.html"),
        )
        given = {"INPUT": "dug.tif", "AREAS": areas}
        show("`stagestorage` of them", ours("stagestorage", **given, OUTPUT="t.gpkg"))
        show("`measurevolumes` of them", ours("measurevolumes", **given, REPORT="t.gpkg"))
        show(
            "`measurevolumes` between the two DEMs",
            ours("measurevolumes", INPUT="dug.tif", BASE="surface", SURFACE=dem),
        )
