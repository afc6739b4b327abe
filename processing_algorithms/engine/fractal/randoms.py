"""Random numbers that depend only on a seed, a stream and a place.

They are hashed from the coordinates, so any window can be drawn alone, on any thread, and no
release of numpy can change them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bits, Floats, Ints, integers
from ..grid import Window

Field = Callable[[Window], Floats]  # a new single-precision array for any window

_QUANTILE_BITS = 13
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = tuple(map(tuple, np.array([(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)], "u8")))


def bits(window: Window, *stream: int | str) -> NDArray[np.uint32]:
    """32 random bits for each cell, the highest the best. The stream starts with the seed."""
    return _bits_at(*_axes(window), stream)[0]


def normals(
    window: Window, deviation: float, *stream: int | str, period: Window | None = None
) -> Floats:
    cols, rows = _axes(window)
    if period:
        cols, rows = cols % period.width, rows % period.height
    return normals_at(cols, rows, np.array([deviation]), *stream)[0]


def normals_at(cols: Ints, rows: Ints, deviations: Floats, *stream: int | str) -> Floats:
    """In several windows of one shape, each with its columns, its rows and its deviation."""
    quantile = _bits_at(cols, rows, stream)
    quantile >>= np.uint32(32 - _QUANTILE_BITS)
    sizes = deviations.astype(np.float32)
    if len(sizes) == 1:
        return (_quantiles() * sizes).take(quantile, mode="wrap")
    return _quantiles().take(quantile, mode="wrap") * sizes[:, None, None]


def uniforms(window: Window, *stream: int | str) -> Floats:
    return bits(window, *stream) / 2.0**32


def _axes(window: Window) -> tuple[Ints, Ints]:
    return integers(window.left, window.right)[None], integers(window.top, window.bottom)[None]


def _bits_at(cols: Ints, rows: Ints, stream: tuple[int | str, ...]) -> NDArray[np.uint32]:
    # Spelt out, since how a number prints depends on its type and on numpy's release.
    name = ", ".join(f"'{part}'" if isinstance(part, str) else f"{int(part)}" for part in stream)
    key = np.frombuffer(blake2b(f"({name})".encode(), digest_size=8).digest(), "<u8")
    # Columns count through the even numbers, and rows through the odd.
    keys = _scrambled(np.hstack([2 * cols, 2 * rows + 1]), key)
    mixed = keys[:, cols.shape[1] :, None] + keys[:, None, : cols.shape[1]]
    mixed ^= mixed >> np.uint32(15)
    mixed *= np.uint32(0x9E3779B1)
    return mixed


def _scrambled(index: Ints, key: Bits) -> NDArray[np.uint32]:
    """The SplitMix64 finaliser."""
    state = index.view(np.uint64) * _GOLDEN + key
    for shift, factor in _ROUNDS:
        state ^= state >> shift
        state *= factor
    return state.view("<u4")[:, 1::2].copy()


@cache
def _quantiles() -> Floats:
    count, inverse = 1 << _QUANTILE_BITS, NormalDist().inv_cdf
    return np.array([inverse((index + 0.5) / count) for index in range(count)], np.float32)
