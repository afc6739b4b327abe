"""Making a DEM finer, with fractal detail that continues its own roughness.

This is conditional simulation: take a fractal surface as rough as the ground is locally, then add
the smooth surface that brings each block of fine cells to the mean it must have.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ..arrays import Bools, Floats, block_means, integers
from ..grid import Window
from ..ground import Ground
from .fourier import amplitudes
from .randoms import normals
from .roughness import second_differences

# Distances in source cells.
_SPLINE_REACH = 8  # of the filter that makes a spline keep block means
_NOISE_REACH = 8
_LONGEST_WAVE = 10  # the source itself has the longer ones
_NEIGHBOURHOOD = 1.5  # the standard deviation of the area over which roughness is judged
_HALO = 18
_NEIGHBOURS = np.array([[-1, -1, -1, 0, 0, 1, 1, 1], [-1, 0, 1, -1, 1, -1, 0, 1]], np.int64)


class Refinement:
    def __init__(self, ground: Ground, factor: int, hurst: float, seed: int) -> None:
        self._ground, self._factor, self._seed = ground, factor, seed
        self._spline = _spline_weights(factor)
        means = np.zeros(256)
        means[integers(-2, 3)] = self._spline.mean(axis=0)
        self._sharpening = fft.irfft(1 / fft.rfft(means))[
            integers(-_SPLINE_REACH, _SPLINE_REACH + 1)
        ]
        self._sharpening /= self._sharpening.sum()
        metric = ground.scale.middle(ground.grid.window)
        kernel = _noise_kernel(factor, hurst, float(np.clip(metric.c / metric.a, 0.2, 5)))
        self._spectrum = lru_cache(4)(lambda *shape: _spectrum(kernel, shape))
        side = 1024 // factor + _HALO
        self.tiles = ground.grid.window.tiles(side, side)

    def heights(self, window: Window) -> Floats:
        """The fine cells of a window of source cells."""
        area = window.padded(_HALO)
        source = self._ground.read(area)
        has_data = ~np.isnan(source)
        inner = window.refined(self._factor).within(area.refined(self._factor))
        if not has_data[window.within(area)].any():
            return np.full(window.refined(self._factor).shape, np.nan, source.dtype)
        coarse = _extended(source.astype(float) - np.nanmean(source)).astype(np.float32)
        is_flat = _flats(source)

        # Only the noise's own detail is scaled; scaling its long waves would make more.
        fine = self._with_means(self._noise(area), np.zeros_like(coarse))
        fine = self._with_means(fine * self._upsampled(_local_roughness(source, is_flat)), coarse)
        if is_flat.any():
            self._level_flats(fine, coarse, is_flat)

        # What the filter's short reach and single precision leave over is too small to show.
        fine, own = fine[inner].astype(float), window.within(area)
        rows = fine.reshape(window.height, self._factor, -1)
        if is_flat[own].any():
            rows *= ~is_flat[own].repeat(self._factor, axis=1)[:, None]
        rows += (source[own] - block_means(fine, self._factor)).repeat(self._factor, axis=1)[
            :, None
        ]
        return fine.astype(source.dtype)

    def _with_means(self, fine: Floats, means: Floats) -> Floats:
        """Plus the smooth surface that gives its blocks these means."""
        missing = means - block_means(fine, self._factor)
        for axis in (0, 1):
            missing = ndimage.correlate1d(missing, self._sharpening, axis, mode="nearest")
        return fine + self._upsampled(missing)

    def _noise(self, area: Window) -> Floats:
        """Scaled so that its block means have a roughness of 1."""
        fine, reach = area.refined(self._factor), _NOISE_REACH * self._factor
        white = normals(fine.padded(reach), 1, self._seed, "detail")
        shape = [fft.next_fast_len(side, real=True) for side in white.shape]
        spectrum = fft.rfft2(white, shape)
        spectrum *= self._spectrum(*shape)
        noise = fft.irfft2(spectrum, shape, overwrite_x=True)
        return noise[2 * reach : 2 * reach + fine.height, 2 * reach : 2 * reach + fine.width]

    def _level_flats(self, fine: Floats, coarse: Floats, is_flat: Bools) -> None:
        """Brings the banks down to the water, and puts that earth back amid their cells."""
        factor = self._factor
        nearness = self._upsampled(is_flat.astype(np.float32))
        water = self._upsampled(coarse * is_flat) / np.maximum(nearness, 1e-6)
        pull = np.minimum(2.5 * nearness, 1) ** 2
        fine += (water - fine) * pull
        hump = np.sin(np.pi * (integers(factor) + 0.5) / factor)
        hump = (hump / hump.mean()).astype(np.float32)
        missing = (coarse - block_means(fine, self._factor))[:, None, :, None]
        self._blocks(fine)[:] += missing * hump[:, None, None] * hump

    def _upsampled(self, coarse: Floats) -> Floats:
        """The cubic B-spline with these coefficients."""
        for _ in range(2):
            near = sliding_window_view(np.pad(coarse.T, ((2, 2), (0, 0)), "edge"), 5, axis=0)
            coarse = (self._spline @ near.transpose(0, 2, 1)).reshape(-1, near.shape[1])
        return coarse

    def _blocks(self, fine: Floats) -> Floats:
        return fine.reshape(-1, self._factor, fine.shape[1] // self._factor, self._factor)


def _spectrum(kernel: Floats, shape: tuple[int, ...]) -> Any:
    """Along its own few rows first, and not along all the rows of zeros."""
    return fft.fft(fft.rfft(kernel, shape[1]), shape[0], axis=0)


def _spline_weights(factor: int) -> Floats:
    """For each fine cell of a block, the weights of the five source cells around."""
    distance = np.abs(((integers(factor) + 0.5) / factor - 0.5)[:, None] - integers(-2, 3))
    weights = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    return weights.astype(np.float32)


def _noise_kernel(factor: int, hurst: float, aspect: float) -> Floats:
    """Turns white noise into a fractal surface, up to wavelengths of a few source cells."""
    reach = _NOISE_REACH * factor
    size = 4 * reach
    cutoff = 1 / (_LONGEST_WAVE * factor * max(aspect, 1))
    whole, short = (
        fft.irfft2(amplitudes(fft.rfftfreq(size), fft.fftfreq(size), hurst, aspect, lowest))
        for lowest in (0, cutoff)
    )
    near = integers(-reach, reach + 1)
    taper = np.minimum(3 * np.cos(near * np.pi / (2 * reach + 2)) ** 2, 1)
    kernel = short[np.ix_(near, near)] * np.outer(taper, taper)
    # The source's roughness includes its long waves, so the scale is set with them left in.
    # Filtered white noise has the variance of the filter's sum of squares.
    averaged = ndimage.uniform_filter(fft.fftshift(whole), factor, mode="wrap")
    energy = np.mean([(second_differences(k, factor) ** 2).sum() for k in (averaged, averaged.T)])
    return (kernel / np.sqrt(energy)).astype(np.float32)


def _local_roughness(source: Floats, is_flat: Bools) -> Floats:
    """The root mean square second difference around each cell, of the ground that is not flat."""
    padded = np.pad(source, 1, constant_values=np.nan)
    squares = (
        np.array([second_differences(padded[:, 1:-1], 1), second_differences(padded[1:-1].T, 1).T])
        ** 2
    )
    known = np.fmax(squares, 0)
    total, count = (
        ndimage.gaussian_filter(part.sum(axis=0, dtype=np.float32), _NEIGHBOURHOOD, truncate=3)
        for part in (known, ~np.isnan(squares))
    )
    roughness = np.sqrt(total / np.maximum(count, 1e-9))
    # A cliff or a wall is one feature, not roughness, and must not rub off on the plain beside it.
    own = _greatest_around(np.sqrt(known.mean(axis=0)))
    return np.where(is_flat, 0, np.minimum(roughness, 2 * own)).astype(np.float32)


def _flats(source: Floats) -> Bools:
    """Cells in any three by three of one height, as on a lake."""
    is_void = np.isnan(source)
    is_level = _greatest_around(source) == -_greatest_around(-source)
    return _greatest_around(is_level & ~is_void) & ~is_void


def _greatest_around(values: Any) -> Any:
    """Of each three by three, passing over NaN. It is several times as fast as scipy's filter."""
    for _ in range(2):
        pairs = np.fmax(values[:-1], values[1:])
        rows = [pairs[:1], np.fmax(pairs[:-1], pairs[1:]), pairs[-1:]]
        values = np.concatenate(rows).T
    return values


def _extended(heights: Floats) -> Floats:
    """With the ground carried on into nodata, at its slope at first, so that no rim forms."""
    for ring in range(_SPLINE_REACH + 2):
        is_void = np.isnan(heights)
        rows, cols = np.divmod(
            np.flatnonzero(is_void & _greatest_around(~is_void)), heights.shape[1]
        )
        if not len(rows):
            break
        padded = np.pad(heights, 2, constant_values=np.nan)
        down, across = _NEIGHBOURS[..., None]
        near, far = (padded[rows + 2 + n * down, cols + 2 + n * across] for n in (1, 2))
        onward = 2 * near - far if ring < 4 else near
        has_slope = ~np.isnan(onward).all(axis=0)
        heights[rows, cols] = np.nanmean(np.where(has_slope, onward, near), axis=0)
    return np.nan_to_num(heights)
