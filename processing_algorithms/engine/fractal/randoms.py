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


def bits(window: Window, *stream: object) -> Ints:
    """32 random bits for each cell, the highest the best. The stream starts with the seed."""
    key = np.frombuffer(blake2b(repr(stream).encode(), digest_size=16).digest(), "<u8")
    cols = _scrambled(np.arange(window.left, window.right), key[0])
    rows = _scrambled(np.arange(window.top, window.bottom), key[1])
    mixed = rows[:, None] + cols
    mixed ^= mixed >> np.uint32(15)
    mixed *= np.uint32(0x9E3779B1)
    return mixed


def normals(window: Window, deviation: float, *stream: object) -> Floats:
    quantile = bits(window, *stream)
    quantile >>= np.uint32(32 - _QUANTILE_BITS)
    return (_quantiles() * np.float32(deviation)).take(quantile, mode="wrap")


def uniforms(window: Window, *stream: object) -> Floats:
    return bits(window, *stream) / 2.0**32


def _scrambled(index: Ints, key: np.uint64) -> Ints:
    """The SplitMix64 finaliser."""
    state = index.astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return (state >> np.uint64(32)).astype(np.uint32)


@cache
def _quantiles() -> Floats:
    count, inverse = 1 << _QUANTILE_BITS, NormalDist().inv_cdf
    return np.array([inverse((index + 0.5) / count) for index in range(count)], np.float32)
