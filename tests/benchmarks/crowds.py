"""Memory, and the first sign of progress, with very many features, vertices or cells of radius."""

import numpy as np
import shapely
from support.files import EAST, NORTH, write_edits

from .processes import peak_memory
from .workloads import SIDE, lake, pads, terrain


def crowds():
    dem, random = terrain("dem.tif"), np.random.default_rng(1)
    x, y = random.uniform(0, SIDE, (2, 200_000))
    one = write_edits(
        "one.gpkg", [shapely.box(EAST + 4000, NORTH + 4000, EAST + 4200, NORTH + 4200)]
    )
    jobs = {
        "200,000 points": {
            "EDITS": write_edits("points.gpkg", shapely.points(x + EAST, y + NORTH))
        },
        "200,000 pads": {"EDITS": pads("pads.gpkg", 200_000)},
        "5 million vertices": {"EDITS": lake("lake.gpkg", 5_000_000)},
        "20,000 pads as `interpolate`": {
            "EDITS": pads("some.gpkg", 20_000),
            "TARGET": "interpolate",
        },
        "`smooth`, `WIDTH` 300": {"EDITS": one, "TARGET": "smooth", "WIDTH": 300},
        "`smooth`, `WIDTH` 3,000": {"EDITS": one, "TARGET": "smooth", "WIDTH": 3000},
    }
    print("| On 8192² | Peak above idle (goal: under 500 MiB) | Time | Longest without progress |")
    for name, given in jobs.items():
        found = peak_memory("editdem", {"INPUT": dem, "HEIGHT": 9, **given, "OUTPUT": "out.tif"})
        print("| {} | {:.0f} MiB | {:.1f} s | {:.1f} s |".format(name, *found), flush=True)
