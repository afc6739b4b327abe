"""Generates a DEM and edits it through `qgis_process`, and saves a picture of both."""

import sys
import tempfile
from pathlib import Path

from support import ROOT
from support.command_line import CommandLine
from support.files import extent, read_dem
from support.relief import save_side_by_side

folder = Path(sys.argv[1]).resolve()
folder.mkdir(parents=True, exist_ok=True)
before, after, picture = (folder / name for name in ("before.tif", "after.tif", "demo.png"))
with tempfile.TemporaryDirectory() as profile:
    qgis = CommandLine(profile)
    terrain = {"METHOD": "fourier", "HURST": 0.95, "SEED": 12, "MIN_HEIGHT": 300, "MAX_HEIGHT": 400}
    qgis.run("fractaldem", EXTENT=extent(1000, 1000), PIXEL_SIZE=2, **terrain, OUTPUT=before)
    sites = ROOT / "resources" / "sample" / "sites.geojson"
    results = qgis.run(
        "editdem", INPUT=before, EDITS=sites, HEIGHT="field:z", WIDTH=40, OUTPUT=after
    )
save_side_by_side(picture, {"Before": read_dem(before), "After": read_dem(after)}, cell=2)
print(f"Cut {results['CUT_VOLUME']:,.0f} m³, fill {results['FILL_VOLUME']:,.0f} m³. See {picture}")
