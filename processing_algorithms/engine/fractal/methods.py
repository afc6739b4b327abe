"""The seven methods behind one call, each tuned to deliver the Hurst exponent it is given."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, integers
from ..errors import TerrainError
from ..grid import Window
from ..limits import MAX_FAULTING_SIDE, MAX_FOURIER_CELLS
from ..translation import tr
from ..work import Work
from .calibration import CORRECTIONS, HURSTS
from .noise import octaves
from .randoms import Field
from .subdivision import RULES, subdivision

_MEASURED_LEVELS = 7  # those that bear on lags of up to 32 cells


def check_method_fits(method: str, size: Window) -> None:
    longest = max(size.shape)
    if method == "fourier" and max(size.cells, longest * longest // 8) > MAX_FOURIER_CELLS:
        limit = tr("{cells:,} cells, with a short side counted as an eighth of the long one")
    elif method == "faulting" and longest > MAX_FAULTING_SIDE:
        limit = tr("{side:,} cells along a side")
    else:
        return
    raise TerrainError(
        tr("The method “{method}” is limited to {limit}. For a larger DEM use: {others}.").format(
            method=method,
            limit=limit.format(cells=MAX_FOURIER_CELLS, side=MAX_FAULTING_SIDE),
            others=", ".join([*RULES, "noise"]),
        )
    )


def fractal_field(method: str, hurst: float, seed: int, size: Window, work: Work) -> Field:
    """A surface of no particular mean or range, for any window within `size`."""
    # These two need scipy, which takes longer to import than the others take to run.
    if method == "fourier":
        from .fourier import fourier

        return fourier(seed, hurst, size, work)
    if method == "faulting":
        from .faulting import faulting

        return faulting(seed, hurst, size, work)
    correction = float(np.interp(hurst, HURSTS, CORRECTIONS[method]))
    return layered_field(method, seed, deviations(hurst, correction, max(size.shape)))


def layered_field(method: str, seed: int, sizes: Floats) -> Field:
    return octaves(seed, sizes) if method == "noise" else subdivision(RULES[method], seed, sizes)


def deviations(hurst: float, correction: float, longest_side: int) -> Floats:
    """The size of each level's displacements, finest first.

    In theory they shrink by 2 ** -H a level. That leaves a rough surface too smooth, for want of
    levels finer than a cell: a negative correction adds their variance to the finest level. It
    leaves a smooth surface too rough, through creases: a positive one makes levels shrink faster.
    """
    level = integers(max(longest_side - 1, 2).bit_length() + 1)
    sizes = 2.0 ** (hurst * level + max(correction, 0) * np.minimum(level, _MEASURED_LEVELS))
    sizes[0] *= 2.0 ** -min(correction, 0)
    return sizes
