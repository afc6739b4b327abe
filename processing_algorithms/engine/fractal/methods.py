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
from .settings import Fractal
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


def check_tiles(fractal: Fractal, grid: Window, lattice: Window) -> None:
    """An island always does, having sea all round."""
    if fractal.corner_heights:
        reason = tr("CORNER_HEIGHTS tilts the ground, so opposite edges differ. Leave it out.")
    elif fractal.style == "island":
        return
    elif fractal.erosion:
        reason = tr("rivers need an edge to leave by. Set EROSION to 0, or STYLE to island.")
    elif fractal.method == "faulting":
        reason = tr("a fault runs straight on, and never comes round. Choose another METHOD.")
    elif lattice != grid:
        reason = tr("the cells are not square on the ground. Choose a projected CRS.")
    elif fractal.method != "fourier" and any(side & (side - 1) for side in grid.shape):
        reason = tr(
            "“{method}” needs sides that are powers of two, and these are {width:,} × {height:,}. "
            "Change the size, or use “fourier”."
        ).format(method=fractal.method, width=grid.width, height=grid.height)
    else:
        return
    raise TerrainError(tr("This terrain cannot tile: {reason}").format(reason=reason))


def fractal_field(
    method: str, hurst: float, seed: int, size: Window, work: Work, *, repeats: bool = False
) -> Field:
    """A surface of no particular mean or range, for any window within `size`."""
    # These two need scipy, which takes longer to import than the others take to run.
    if method == "fourier":
        from .fourier import fourier

        return fourier(seed, hurst, size, work, repeats=repeats)
    if method == "faulting":
        from .faulting import faulting

        return faulting(seed, hurst, size, work)
    correction = float(np.interp(hurst, HURSTS, CORRECTIONS[method]))
    return layered_field(
        method, seed, deviations(hurst, correction, max(size.shape)), size if repeats else None
    )


def layered_field(method: str, seed: int, sizes: Floats, period: Window | None = None) -> Field:
    if method == "noise":
        return octaves(seed, sizes, period=period)
    return subdivision(RULES[method], seed, sizes, period)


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
