"""Building real rasters and layers, running the algorithms, and reading what they write."""

import os

import numpy as np
import shapely
from osgeo import gdal, gdal_array, ogr, osr

UTM = "EPSG:32633"
EAST, NORTH = 500_000, 5_000_000  # the south-west corner of a DEM, unless it is given a transform


def reference(crs):
    result = osr.SpatialReference()
    result.SetFromUserInput(crs)
    result.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return result


def write_dem(
    path, heights, transform=None, crs=UTM, driver="GTiff", options=(), prepare=None, **band
):
    """Keywords such as NoDataValue=0 call the band's setters."""
    with gdal.ExceptionMgr(useExceptions=True):
        bands = heights.reshape(-1, *heights.shape[-2:])
        kind = gdal_array.NumericTypeCodeToGDALTypeCode(heights.dtype)
        dataset = gdal.GetDriverByName("MEM").Create("", *bands.shape[::-1], kind)
        dataset.SetGeoTransform(transform or (EAST, 1, 0, NORTH + bands.shape[1], 0, -1))
        if crs:
            dataset.SetSpatialRef(reference(crs))
        for number, values in enumerate(bands, 1):
            dataset.GetRasterBand(number).WriteArray(values)
            for name, value in band.items():
                getattr(dataset.GetRasterBand(number), f"Set{name}")(value)
        if prepare:
            prepare(dataset)
        gdal.GetDriverByName(driver).CreateCopy(str(path), dataset, options=list(options)).Close()
    return os.path.abspath(path)  # QGIS may write beside a file long after a test has moved on


def read_dem(path):
    """NaN where GDAL says there is no data."""
    with gdal.ExceptionMgr(useExceptions=True), gdal.Open(str(path)) as dataset:
        band = dataset.GetRasterBand(1)
        return np.where(band.GetMaskBand().ReadAsArray() > 0, band.ReadAsArray(), np.nan)


def placed(shape):
    return shapely.affinity.translate(shape, EAST, NORTH)


def write_edits(path, shapes, crs=UTM, driver="GPKG", options=(), **columns):
    """Shapes are shapely's, WKT or None. A column has the type of its first value."""
    with (
        ogr.ExceptionMgr(useExceptions=True),
        ogr.GetDriverByName(driver).CreateDataSource(str(path)) as file,
    ):
        layer = file.CreateLayer("edits", reference(crs) if crs else None, options=list(options))
        for name, values in columns.items() if driver != "DXF" else ():
            sample = next((value for value in values if value is not None), 0.0)
            kind = {str: ogr.OFTString, int: ogr.OFTInteger}.get(type(sample), ogr.OFTReal)
            layer.CreateField(ogr.FieldDefn(name, kind))
        layer.StartTransaction()
        for row, shape in enumerate(shapes):
            feature = ogr.Feature(layer.GetLayerDefn())
            if shape is not None:
                text = shape if isinstance(shape, str) else shapely.to_wkt(shape, -1)
                feature.SetGeometry(ogr.CreateGeometryFromWkt(text))
            for name, values in columns.items():
                if values[row] is not None:
                    feature.SetField(name, values[row])
            layer.CreateFeature(feature)
        layer.CommitTransaction()
    return str(path)


def run(algorithm, feedback=None, context=None, **parameters):
    import processing

    name = algorithm if ":" in algorithm else f"terrainsmith:{algorithm}"
    return processing.run(name, parameters, feedback=feedback, context=context)


def edit(dem, edits, **parameters):
    """The heights that `editdem` gives."""
    return read_dem(
        run("editdem", **{"INPUT": dem, "EDITS": edits, "OUTPUT": "out.tif", **parameters})[
            "OUTPUT"
        ]
    )


def extent(width, height):
    return f"{EAST},{EAST + width},{NORTH},{NORTH + height} [{UTM}]"
