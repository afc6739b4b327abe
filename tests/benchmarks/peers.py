"""Editing and generating, file to file, beside the fastest ways we know without this plugin."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy.ndimage import distance_transform_edt
from support.files import UTM, extent, run
from terrain_smith.processing_algorithms.engine.fractal.settings import METHOD

from .workloads import best_time, lake, pads, terrain

GENERATING_GOALS = {"diamond_square": 20, "fourier": 25, "noise": 20, "faulting": 15}
# Timed from inside the session, so that GRASS's start is not counted.
GRASS_SCRIPT = """
import subprocess, time
subprocess.run("g.region n=4096 s=0 e=4096 w=0 res=1".split(), check=True)
for _ in range(2):
    start = time.perf_counter()
    subprocess.run("r.surf.fractal --o --q output=dem dimension=2.2".split(), check=True)
    subprocess.run("r.out.gdal --o --q -fc input=dem output=g.tif type=Float32".split(), check=True)
    print(time.perf_counter() - start)
"""


def rewrite(source, output, change=lambda dataset, heights: heights):
    with gdal.Open(source) as dem:
        heights = change(dem, dem.ReadAsArray())
        size = dem.RasterXSize, dem.RasterYSize
        with gdal.GetDriverByName("GTiff").Create(
            output, *size, 1, gdal.GDT_Float32, ["TILED=YES"]
        ) as result:
            result.SetGeoTransform(dem.GetGeoTransform())
            result.SetProjection(dem.GetProjection())
            result.WriteArray(heights)


def script_edit(source, edits, width, output):
    def blend(dem, heights):
        burnt = gdal.GetDriverByName("MEM").Create("", *heights.shape[::-1], 1, gdal.GDT_Float32)
        burnt.SetGeoTransform(dem.GetGeoTransform())
        burnt.SetProjection(dem.GetProjection())
        burnt.GetRasterBand(1).Fill(np.nan)
        gdal.Rasterize(burnt, edits, attribute="z")
        targets = burnt.ReadAsArray()
        distance, nearest = distance_transform_edt(np.isnan(targets), return_indices=True)
        part = np.minimum(distance.astype(np.float32) / np.float32(width), 1)
        return targets[nearest[0], nearest[1]] * (1 - part) + heights * part

    rewrite(source, output, blend)


def editing():
    from qgis.core import QgsProperty

    dem = terrain("dem.tif")
    limit = best_time(lambda: rewrite(dem, "out.tif"), output="out.tif")
    print("| Editing 8192² | Ours | GDAL and SciPy script | Ratio | Goal | Read and rewrite |")
    for name, edits, width, goal in (
        ("10,000 pads", pads("pads.gpkg"), 10, 20),
        ("lake", lake("lake.gpkg"), 100, 25),
    ):
        given = {"INPUT": dem, "EDITS": edits, "HEIGHT": QgsProperty.fromField("z"), "WIDTH": width}
        ours = best_time(lambda g=given: run("editdem", **g, OUTPUT="out.tif"), 5, "out.tif")
        peer = best_time(lambda e=edits, w=width: script_edit(dem, e, w, "out.tif"), 2, "out.tif")
        print(
            f"| {name} | {ours:.2f} s | {peer:.2f} s | {peer / ours:.1f}x | {goal}x "
            f"| {limit:.2f} s |"
        )


def grass_time():
    peers = Path(os.environ["PEERS"])
    environment = {
        "PATH": f"{peers / 'bin'}:/usr/bin:/bin",
        "HOME": os.getcwd(),
        "CONDA_PREFIX": str(peers),
    }
    environment["PROJ_DATA"] = str(peers / "share" / "proj")
    command = ["grass", "--tmp-project", UTM, "--exec", "python", "-c", GRASS_SCRIPT]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return min(map(float, done.stdout.split()))


def generating():
    peer, given = grass_time(), {"EXTENT": extent(4096, 4096), "PIXEL_SIZE": 1, "OUTPUT": "out.tif"}
    source = terrain("small.tif", 4096)
    limit = best_time(lambda: rewrite(source, "out.tif"), output="out.tif")
    print("| Generating 4096² | Ours | GRASS | Ratio | Goal | Read and rewrite |")
    for method in METHOD.options:
        ours = best_time(lambda m=method: run("fractaldem", METHOD=m, **given), 5, "out.tif")
        goal = GENERATING_GOALS.get(method, 10)
        print(
            f"| {method} | {ours:.2f} s | {peer:.2f} s | {peer / ours:.1f}x | {goal}x "
            f"| {limit:.2f} s |"
        )


def library_time(*arguments):
    """And the number that the peer gives, if it gives one."""
    python, script = (
        Path(os.environ["LIBRARIES"], "bin", "python"),
        Path(__file__).with_name("libraries.py"),
    )
    done = subprocess.run(
        [python, "-I", script, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.splitlines()[-1].split()))
