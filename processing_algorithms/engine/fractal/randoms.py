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

from ..arrays import Floats, Ints
from ..grid import Window

Field = Callable[[Window], Floats]  # a new single-precision array for any window

_QUANTILE_BITS = 13
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = tuple(map(tuple, np.array([(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)], "u8")))


def bits(window: Window, *stream: object) -> Ints:
    """32 random bits for each cell, the highest the best. The stream starts with the seed."""
    key = np.frombuffer(blake2b(repr(stream).encode(), digest_size=8).digest(), "<u8")
    # Columns count through the even numbers, and rows through the odd.
    cols = np.arange(2 * window.left, 2 * window.right, 2)
    rows = np.arange(2 * window.top + 1, 2 * window.bottom, 2)
    keys = _scrambled(np.concatenate([cols, rows]), key)
    mixed = keys[window.width :, None] + keys[: window.width]
    mixed ^= mixed >> np.uint32(15)
    mixed *= np.uint32(0x9E3779B1)
    return mixed


def normals(window: Window, deviation: float, *stream: object) -> Floats:
    quantile = bits(window, *stream)
    quantile >>= np.uint32(32 - _QUANTILE_BITS)
    return (_quantiles() * np.float32(deviation)).take(quantile, mode="wrap")


def uniforms(window: Window, *stream: object) -> Floats:
    return bits(window, *stream) / 2.0**32


def _scrambled(index: Ints, key: Ints) -> Ints:
    """The SplitMix64 finaliser."""
    state = index.astype(np.int64, copy=False).view(np.uint64) * _GOLDEN + key
    for shift, factor in _ROUNDS:
        state ^= state >> shift
        state *= factor
    return state.view("<u4")[1::2].copy()


@cache
def _quantiles() -> Floats:
    count, inverse = 1 << _QUANTILE_BITS, NormalDist().inv_cdf
    return np.array([inverse((index + 0.5) / count) for index in range(count)], np.float32)
