"""The sizes beyond which a job is refused at once."""

MAX_CELLS = 20_000_000_000  # in a raster that is written whole
MAX_SIDE = 8_000_000  # cells along one side of any raster
MAX_FEATURES = 2_000_000
MAX_VERTICES = 50_000_000
MAX_FOURIER_CELLS = 8192 * 8192
MAX_WHOLE_SIDE = 12_000  # a DEM that is held in memory has no more cells than this square
MAX_MESH_SIDE = 30_000  # a surface covers no more cells than this square has
MAX_SURVEY_POINTS = 10_000_000
MAX_TRIANGLES = 20_000_000
MAX_PAGE_SIDE = 4097  # a scene in one file has no more cells than this square
MAX_HEIGHTMAP_SIDE = 16385
MAX_FAULTING_SIDE = 200_000
MAX_PREVIEW_SIDE = 16384  # a DEM with more cells than this square is previewed in a work area
WORK_AREA_SIDE = 8192
WATER_AREA_SIDE = 4096  # likewise, for the water in a preview
MAX_STAGES = 100_000  # rows for one pond
MAX_CONTOURS = 10_000  # levels
MAX_NUMBER = 1e9  # for a height, a width or any other setting
LARGEST_HEIGHT = 1e30  # beyond it a cell holds a marker, such as the lowest float, however rounded
MAX_SEED = 2**31 - 1
MAX_COORDINATE = 1e12  # in a CRS's units
SMALLEST_CELL = 1e-11  # likewise; in degrees, a micrometre
# What files that declare no nodata value use for it, and layers for a vertex without a height.
NODATA_MARKERS = (-9999.0, -32767.0, -32768.0)
