import json

import numpy as np
import pytest
from support import ROOT
from support.arrays import ground_of, hurst_of
from terrain_smith.processing_algorithms.engine.fractal import terrain
from terrain_smith.processing_algorithms.engine.fractal.methods import fractal_field
from terrain_smith.processing_algorithms.engine.fractal.randoms import bits, normals
from terrain_smith.processing_algorithms.engine.fractal.refinement import Refinement
from terrain_smith.processing_algorithms.engine.fractal.settings import METHOD, Fractal
from terrain_smith.processing_algorithms.engine.grid import Window
from terrain_smith.processing_algorithms.engine.work import Work

RELEASED = json.loads((ROOT / "tests" / "released" / "seeds.json").read_text())
METHODS = pytest.mark.parametrize("method", METHOD.options)


def surface(method, hurst, seed, side=1024):
    size = Window(0, 0, side, side)
    return fractal_field(method, hurst, seed, size, Work())(size)


@METHODS
def test_the_hurst_exponent_asked_for_is_the_one_delivered(method):
    for seed, hurst in enumerate((0.1, 0.27, 0.53, 0.74, 0.9)):
        tolerance = 0.01 if method == "fourier" else 0.02
        assert hurst_of(surface(method, hurst, seed)) == pytest.approx(hurst, abs=tolerance)


@METHODS
@pytest.mark.parametrize("style", ["plain", "island"])
def test_tiles_threads_and_memory_do_not_change_the_terrain(method, style, monkeypatch):
    ground = ground_of(np.empty((75, 131)), (1, 1.6))

    def made(threads):
        made, grid = np.empty((75, 131), np.float32), ground.grid.window
        land = terrain.Terrain(Fractal(method, 0.6, -3.3, 77.7, 5, style), grid, ground.scale)
        land.prepare(Work(threads=threads))
        for tile in land.tiles:
            made[tile.within(grid)] = land.heights(tile)
        return made

    whole = made(1)
    monkeypatch.setattr(terrain, "_TILE", (37, 21))
    monkeypatch.setattr(terrain, "_KEPT_CELLS", 2000)
    assert np.array_equal(made(3), whole)
    assert (whole.min(), whole.max()) == (np.float32(-3.3), np.float32(77.7))


@METHODS
def test_a_seed_keeps_its_large_forms_at_any_roughness(method):
    def forms(hurst, seed):
        return surface(method, hurst, seed, 256).reshape(8, 32, 8, 32).mean(axis=(1, 3)).ravel()

    assert (
        np.mean([np.corrcoef(forms(0.3, seed), forms(0.8, seed))[0, 1] for seed in range(4)]) > 0.8
    )


def test_no_two_methods_make_the_same_surface():
    details = [np.diff(surface(method, 0.5, 1, 128), 2).ravel() for method in METHOD.options]
    assert np.triu(np.corrcoef(details), 1).max() < 0.99


def test_opposite_edges_of_a_fourier_surface_do_not_match():
    heights = surface("fourier", 0.7, 3, 512)
    assert np.abs(heights[0] - heights[-1]).mean() > 10 * np.abs(heights[0] - heights[1]).mean()


def test_random_draws_are_normal_and_have_no_pattern():
    draws = normals(Window(-300, -200, 724, 824), 1, 7, "any").astype(float)
    assert (draws.mean(), draws.std(), np.mean(draws**4) / 3) == pytest.approx((0, 1, 1), abs=0.01)
    for values in (draws, draws**2 - 1):
        correlation = np.fft.irfft2(np.abs(np.fft.rfft2(values)) ** 2).ravel()
        assert np.abs(correlation[1:]).max() < 0.006 * correlation[0]


def test_random_bits_are_the_documented_hash_and_owe_nothing_to_numpy():
    from hashlib import blake2b

    key = int.from_bytes(blake2b(b"(7, 'any')", digest_size=8).digest(), "little")

    def scrambled(index):
        state = (index * 0x9E3779B97F4A7C15 + key) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state = (state ^ state >> shift) * factor % 2**64
        return state >> 32

    mixed = (scrambled(2 * -5) + scrambled(2 * 9 + 1)) % 2**32
    assert bits(Window(-5, 9, -4, 10), 7, "any")[0, 0] == (mixed ^ mixed >> 15) * 0x9E3779B1 % 2**32


@pytest.mark.parametrize("name", RELEASED)
def test_released_seeds_keep_their_terrain(name):
    method, seed = name.split()
    if method == "refine":
        coarse = ground_of((np.indices((45, 65)).prod(0) % 17).astype("f4"))
        heights = Refinement(coarse, 2, 0.6, int(seed)).heights(coarse.grid.window)
    else:
        ground = ground_of(np.empty((90, 130)))
        land = terrain.Terrain(
            Fractal(method, 0.7, 0, 1000, int(seed)), ground.grid.window, ground.scale
        )
        land.prepare(Work())
        heights = land.heights(ground.grid.window)
    assert heights[[3, 41, 88, 60], [7, 64, 125, 20]] == pytest.approx(RELEASED[name], abs=0.005)
