"""The Hurst exponent that each method delivers, at values and seeds it was not calibrated on."""

import numpy as np
from support.arrays import hurst_of
from support.files import extent, read_dem, run
from terrain_smith.processing_algorithms.engine.fractal.settings import METHOD

ASKED, SEEDS = (0.11, 0.33, 0.52, 0.74, 0.9), range(1, 6)


def measured(method, asked, seed):
    size = {"EXTENT": extent(1024, 1024), "PIXEL_SIZE": 1, "OUTPUT": "out.tif"}
    run("fractaldem", METHOD=method, HURST=asked, SEED=seed, **size)
    return hurst_of(read_dem("out.tif"))


def hurst():
    print("| H asked for | " + " | ".join(map(str, ASKED)) + " | Worst single error |")
    for method in METHOD.options:
        found = np.array([[measured(method, asked, seed) for asked in ASKED] for seed in SEEDS])
        means = " | ".join(f"{mean:.3f}" for mean in found.mean(axis=0))
        print(f"| {method} | {means} | {np.abs(found - ASKED).max():.3f} |", flush=True)
