"""Compiled peers, file to file. It runs in their own environment, and prints the best time."""

import sys
import time

import numpy as np
from osgeo import gdal

gdal.UseExceptions()


def write(path, values, like):
    driver, size = gdal.GetDriverByName("GTiff"), values.shape[::-1]
    with driver.Create(path, *size, 1, gdal.GDT_Float32, ["TILED=YES"]) as result:
        result.SetGeoTransform(like.GetGeoTransform())
        result.WriteArray(np.asarray(values))


def richdem(dem):
    import richdem

    heights = richdem.rdarray(dem.ReadAsArray(), no_data=-9999)
    heights.geotransform = dem.GetGeoTransform()
    filled = richdem.FillDepressions(heights)
    write("peer1.tif", filled - heights, dem)
    write("peer2.tif", richdem.FlowAccumulation(filled, method="D8"), dem)


def fastscapelib(dem):
    import fastscapelib as fs

    heights, cell = dem.ReadAsArray().astype(float), dem.GetGeoTransform()[1]
    grid = fs.RasterGrid(list(heights.shape), [cell, cell], fs.NodeStatus.FIXED_VALUE)
    graph = fs.FlowGraph(grid, [fs.SingleFlowRouter(), fs.MSTSinkResolver()])
    eroder = fs.SPLEroder(graph, k_coef=2e-4, area_exp=0.4, slope_exp=1, tolerance=1e-5)
    areas = np.empty_like(heights)
    for _ in range(20):
        graph.update_routes(heights)
        graph.accumulate(areas, 1.0)
        heights -= eroder.erode(heights, areas, 200)
    write("peer1.tif", heights, dem)


def pydelatin(dem, tolerance):
    """Its arrays are written bare, which is quicker than any real format."""
    from pydelatin import Delatin

    tin = Delatin(dem.ReadAsArray(), max_error=tolerance)
    with open("peer.bin", "wb") as file:
        tin.vertices.tofile(file)
        (triangles := tin.triangles).tofile(file)
    return len(triangles)


if __name__ == "__main__":
    peer, repeats, source, *others = sys.argv[1:]
    times = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        found = globals()[peer](gdal.Open(source), *map(float, others))
        times.append(time.perf_counter() - start)
    print(f"\n{min(times)} {found or 0}")
