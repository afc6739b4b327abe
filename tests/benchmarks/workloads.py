"""The benchmarks' inputs, and how they are timed."""

import shutil
import time
from pathlib import Path

import numpy as np
import shapely
from support.files import extent, placed, run, write_edits
from support.shapes import pad, shore

SIDE = 8192


def best_time(action, repeats=3, output=None):
    """In seconds. An earlier output is removed first, so that no run pays for deleting it."""
    times = []
    for _ in range(repeats):
        if output:
            Path(output).unlink(missing_ok=True)
            shutil.rmtree(f"{output}.patches", ignore_errors=True)
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def terrain(path, side=SIDE, relief=None, **options):
    size = {"EXTENT": extent(side, side), "PIXEL_SIZE": 1, "MAX_HEIGHT": relief or side / 25}
    return run("fractaldem", **size, SEED=1, OUTPUT=str(path), **options)["OUTPUT"]


def pads(path, count=10_000, side=SIDE):
    random = np.random.default_rng(1)
    shapes = [
        pad(random, *random.uniform(0, side, 2), *random.uniform(10, 30, 2)) for _ in range(count)
    ]
    return write_edits(path, [*map(placed, shapes)], z=random.uniform(50, 250, count).tolist())


def lake(path, vertices=20_000, side=SIDE):
    outline = shore(
        np.random.default_rng(2), side / 2, side / 2, side / (3 * np.pi) ** 0.5, vertices
    )
    return write_edits(path, [placed(outline)], z=[120.0])


def road(length=10_000, side=SIDE):
    """Winding across the DEM, with a vertex about every five cells."""
    along = np.linspace(0, 1, length // 5)
    path = np.column_stack(
        [along, 0.55 * along + 0.06 * np.sin(25 * along) + 0.008 * np.sin(130 * along)]
    )
    path *= length / shapely.LineString(path).length
    return shapely.LineString(path + (side - path.max(axis=0)) / 2)
