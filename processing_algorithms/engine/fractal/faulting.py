"""A sum of straight faults, each lifting one side and dropping the other by |distance| ** (H - ½).

Faults of one direction add up to a single profile, so the cost does not grow with their number.
Each direction is that of a small step (p, q) between cells: a cell's place on the profile is then
the whole number p x + q y, and a row of cells reads an unbroken stretch of it.
"""

from __future__ import annotations

from math import gcd

import numpy as np
from scipy import fft, special

from ..arrays import Floats
from ..grid import Window
from ..work import Work
from .randoms import Field, normals, uniforms

_LONGEST_STEP = 7
_FAULTS_PER_CELL = 0.75  # of distance, in each direction
_ROWS_AT_ONCE = 256


def faulting(seed: int, hurst: float, size: Window, work: Work) -> Field:
    steps = [
        (p, q)
        for p in range(_LONGEST_STEP + 1)
        for q in range(-_LONGEST_STEP, _LONGEST_STEP + 1)
        if gcd(p, q) == 1 and (p, q) != (0, -1)
    ]
    steps.sort(key=lambda step: np.arctan2(step[1], step[0]))
    angles = np.array([np.arctan2(q, p) for p, q in steps])
    # The directions are not evenly spread, so each stands for the angles nearest to it.
    shares = (np.roll(angles, -1) - np.roll(angles, 1)) % np.pi

    def rows_of(direction: int) -> Floats:
        """The profile dealt into p rows, so that every p-th value lies next to the one before."""
        p, q = steps[direction]
        samples_per_cell, phases = float(np.hypot(p, q)), max(p, 1)
        length = (p * size.width + abs(q) * size.height) // phases + 2
        profile = _profile(length * phases, samples_per_cell, hurst, seed, direction)
        profile *= shares[direction] ** 0.5 * samples_per_cell**-hurst
        return np.ascontiguousarray(profile.reshape(length, phases).T)

    profiles = work.map(rows_of, range(len(steps)))

    def field(window: Window) -> Floats:
        heights = np.zeros(window.shape, np.float32)
        heights += profiles[steps.index((0, 1))][0, window.top : window.bottom, None]
        for part in window.tiles(size.width, _ROWS_AT_ONCE):
            own = heights[part.within(window)]
            for (p, q), profile in zip(steps, profiles, strict=True):
                # Rows that are p apart read one row of the profile, each q further along it.
                for row in range(min(p, part.height)):
                    start, phase = divmod(q * (part.top + row) - min(q, 0) * size.height, p)
                    offset, lines = phase * profile.shape[1] + start + part.left, own[row::p]
                    lines += np.ndarray(lines.shape, np.float32, profile, 4 * offset, (4 * q, 4))
        return heights

    return field


def _profile(length: int, samples_per_cell: float, hurst: float, *stream: int) -> Floats:
    """Faults at Poisson positions with normal throws, each spread by the fault profile.

    That profile is applied as a filter: a quarter turn of phase makes it odd, and its power law
    has the folded part added, as the profile is only sampled.
    """
    period = fft.next_fast_len(max(int(1.5 * length), 2048), real=True)
    line, chance = Window(0, 0, period, 1), _FAULTS_PER_CELL / samples_per_cell
    throws = normals(line, chance**-0.5, *stream, "throw") * (uniforms(line, *stream) < chance)
    frequency, exponent = fft.rfftfreq(period)[1:], 2 * hurst + 1
    coarse = np.linspace(0, 0.5, 65)
    folded = special.zeta(exponent, 1 + coarse) + special.zeta(exponent, 1 - coarse)
    power = frequency**-exponent + np.interp(frequency, coarse, folded)
    spectrum = fft.rfft(throws[0].astype(float)) * np.append(0, -1j * np.sqrt(power))
    return fft.irfft(spectrum, period)[:length].astype(np.float32)
