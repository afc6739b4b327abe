"""Writes the table of corrections with which each layered method delivers each Hurst exponent."""

import numpy as np
from scipy.optimize import brentq
from support import ROOT
from support.arrays import mean_squares
from terrain_smith.processing_algorithms.engine.fractal.methods import deviations, layered_field
from terrain_smith.processing_algorithms.engine.fractal.subdivision import RULES
from terrain_smith.processing_algorithms.engine.grid import Window

HURSTS = (0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.95)
SEEDS = range(900_000, 900_008)
SIDE = 1024


def measured(method, hurst, correction):
    fields = (layered_field(method, seed, deviations(hurst, correction, SIDE)) for seed in SEEDS)
    squares = np.mean([np.log2(mean_squares(f(Window(0, 0, SIDE, SIDE)))) for f in fields], axis=0)
    return np.polyfit(np.arange(6), squares, 1)[0] / 2


def correction_for(method, hurst):
    return brentq(lambda trial: measured(method, hurst, trial) - hurst, -3, 0.5, xtol=1e-3)


def listed(values):
    return ", ".join(f"{value:.3f}".replace("0.", ".", 1) for value in values)


if __name__ == "__main__":
    lines = [
        f'    "{m}": (\n        {listed(correction_for(m, h) for h in HURSTS)},\n    ),'
        for m in (*RULES, "noise")
    ]
    (ROOT / "processing_algorithms/engine/fractal/calibration.py").write_text(
        '"""The correction that delivers each Hurst exponent. Written by `make calibrate`."""\n\n'
        f"# ruff: noqa: E501\n# fmt: off\nHURSTS = ({listed(HURSTS)})\nCORRECTIONS = {{\n"
        + "\n".join(lines)
        + "\n}\n# fmt: on\n"
    )
