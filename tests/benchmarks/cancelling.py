"""How long large jobs take to stop."""

import os
import threading
import time

from osgeo import gdal
from qgis.core import QgsProcessingFeedback
from support.files import extent, read_dem, run

from .networks import LINES
from .workloads import draped_network, lake, pads, terrain

MOMENTS = 0.05, 0.15, 0.3, 0.5, 0.8, 1.2, 1.7, 2.5, 4, 7, 12  # in seconds from the start


def delay(moment, algorithm, given):
    """From when the cancel is due, so a wait for the interpreter counts. None if it finished."""
    feedback = QgsProcessingFeedback()
    timer, start = threading.Timer(moment, feedback.cancel), time.perf_counter()
    timer.start()
    run(algorithm, feedback, **{"OUTPUT": f"out{start}.tif", **given})
    timer.cancel()
    elapsed = time.perf_counter() - start
    return elapsed - moment if elapsed > moment else None


def cancelling():
    dem = terrain("dem.tif")
    gdal.Translate("vast.vrt", dem, width=100_000, height=100_000).Close()
    shore = {"INPUT": dem, "EDITS": lake("lake.gpkg"), "HEIGHT": 9}
    roads = {"INPUT": dem, "EDITS": draped_network("roads.gpkg", read_dem(dem)), **LINES}
    many = {"INPUT": dem, "EDITS": pads("pads.gpkg", 200_000), "TARGET": "mean"}
    jobs = {
        f"`{target}` of a lake": ("editdem", {**shore, "TARGET": target, "WIDTH": 300})
        for target in ("interpolate", "fractal_fill", "fractal_relief", "smooth", "median")
    }
    jobs |= {
        "`balance` with slopes": ("editdem", {**shore, "TARGET": "balance", "TRANSITION": "slope"}),
        "10,000 lines with slopes": (
            "editdem",
            {**roads, "TARGET": "vertex_z", "TRANSITION": "slope"},
        ),
        "10,000 lines as `profile`": ("editdem", {**roads, "TARGET": "profile"}),
        "10,000 lines as `downhill`": ("editdem", {**roads, "TARGET": "downhill"}),
        "Inward slopes": ("editdem", {**shore, "TRANSITION": "slope", "SIDE": "inside"}),
        "200,000 pads": ("editdem", many),
        "A compressed output": ("editdem", {**shore, "CREATION_OPTIONS": "COMPRESS=DEFLATE"}),
        "`measureroughness` of 100,000²": ("measureroughness", {"INPUT": "vast.vrt"}),
        "`drainage`": ("drainage", {"INPUT": dem, "PONDING": "p.tif", "FLOW_PATHS": "f.gpkg"}),
        "`erodedem`": ("erodedem", {"INPUT": dem}),
        "`exportmesh`": ("exportmesh", {"INPUT": dem, "TOLERANCE": 0.3, "OUTPUT": "m.glb"}),
        "`measurevolumes`": ("measurevolumes", {"INPUT": dem}),
        "`refinedem` of 8192²": ("refinedem", {"INPUT": dem, "FACTOR": 8}),
    }
    for method, side in (("fourier", 8192), ("faulting", 100_000), ("diamond_square", 100_000)):
        size = {"EXTENT": extent(side, side), "PIXEL_SIZE": 1}
        jobs[f"`{method}`, {side:,}²"] = "fractaldem", {"METHOD": method, **size}
    print("| Cancelling | Longest delay | At | Goal |")
    for name, job in jobs.items():
        if os.environ.get("PARTS", "") not in name:
            continue
        delays = []
        for moment in MOMENTS:
            if (found := delay(moment, *job)) is None:
                break
            delays.append((found, moment))
        print("| {} | {:.2f} s | {} s | 0.5 s |".format(name, *max(delays)), flush=True)
