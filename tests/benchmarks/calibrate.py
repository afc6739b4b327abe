"""Writes the table of decays with which each layered method delivers each Hurst exponent."""

import numpy as np
from scipy.optimize import brentq
from support import ROOT
from support.arrays import mean_squares
from terrain_smith.processing_algorithms.engine.fractal.methods import deviations, layered_field
from terrain_smith.processing_algorithms.engine.fractal.subdivision import RULES
from terrain_smith.processing_algorithms.engine.grid import Window

HURSTS = np.linspace(0.05, 0.95, 10)
SEEDS = range(900_000, 900_008)
SIDE = 1024


def measured(method, hurst, decay):
    fields = (layered_field(method, seed, deviations(hurst, decay, SIDE)) for seed in SEEDS)
    squares = np.mean([np.log2(mean_squares(f(Window(0, 0, SIDE, SIDE)))) for f in fields], axis=0)
    return np.polyfit(np.arange(6), squares, 1)[0] / 2


def decay_for(method, hurst):
    return brentq(
        lambda decay: measured(method, hurst, decay) - hurst, hurst - 0.5, hurst + 0.7, xtol=1e-3
    )


def listed(values):
    return ", ".join(f"{value:.3f}" for value in values)


if __name__ == "__main__":
    lines = [f'    "{m}": ({listed(decay_for(m, h) for h in HURSTS)}),' for m in (*RULES, "noise")]
    (ROOT / "processing_algorithms/engine/fractal/calibration.py").write_text(
        '"""The decay that delivers each Hurst exponent. Written by `make calibrate`."""\n\n'
        f"HURSTS = ({listed(HURSTS)})\nDECAYS = {{\n" + "\n".join(lines) + "\n}\n"
    )
