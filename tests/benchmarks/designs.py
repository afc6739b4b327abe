"""Roads, and each of the settings that finish a design."""

import numpy as np
import shapely
from support.files import placed, read_dem, write_edits

from .grading import timed
from .workloads import SIDE, draped_road, pad_shapes, pads, terrain


def roads():
    print(
        "| 10 km road on 8192², with slopes | `vertex_z` | `profile` with ditches | Ratio | Goal |"
    )
    for name, relief in (("Gentle ground", SIDE / 25), ("Steep ground", SIDE / 6)):
        dem = terrain("dem.tif", relief=relief, HURST=0.9)
        given = {"INPUT": dem, "FOOTPRINT_WIDTH": 10, "TRANSITION": "slope"}
        given["EDITS"] = draped_road(f"{name}.gpkg", read_dem(dem))
        drawn = timed(**given, TARGET="vertex_z")
        designed = timed(**given, TARGET="profile", DITCH_DEPTH=0.5)
        print(
            f"| {name} | {drawn:.2f} s | {designed:.2f} s | {designed / drawn:.1f}x | 1.5x |",
            flush=True,
        )


def settings():
    dem = terrain("dem.tif", HURST=0.9)
    given = {"INPUT": dem, "EDITS": pads("pads.gpkg", 1000), "TARGET": "mean", "HEIGHT": -3}
    given["TRANSITION"] = "slope"
    kept = [
        placed(shapely.Point(place).buffer(60))
        for place in np.random.default_rng(5).uniform(0, SIDE, (500, 2))
    ]
    shapes = [*pad_shapes(1000), *kept]
    targets = ["mean"] * 1000 + ["keep_inside"] * len(kept)
    jobs = {
        "Plain side slopes": {},
        "`SIDE=inside`": {"SIDE": "inside"},
        "Benches": {"BENCH_HEIGHT": 1, "BENCH_WIDTH": 2},
        "A ditch": {"DITCH_DEPTH": 0.5},
        "`MAX_REACH`": {"MAX_REACH": 3},
        "`MAX_REACH` and `WALLS`": {"MAX_REACH": 3, "WALLS": "walls.gpkg"},
        "500 areas of kept ground": {"EDITS": write_edits("kept.gpkg", shapes, ts_target=targets)},
        "`TOPSOIL`": {"TOPSOIL": 0.3},
        "`balance`": {"TARGET": "balance"},
        "`BALANCE=site` and `TOPSOIL`": {"TARGET": "balance", "BALANCE": "site", "TOPSOIL": 0.3},
    }
    print("| 1,000 pads on 8192², with side slopes | Time |")
    for name, more in jobs.items():
        print(f"| {name} | {timed(2, **given | more):.2f} s |", flush=True)
