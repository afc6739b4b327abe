import heapq

import numpy as np
import pytest
import shapely
from support.arrays import centres, exact_fractal, ground_of
from terrain_smith.processing_algorithms.engine.erosion.valleys import erode
from terrain_smith.processing_algorithms.engine.grid import Metric
from terrain_smith.processing_algorithms.engine.water.lattice import NOWHERE
from terrain_smith.processing_algorithms.engine.water.runoff import Runoff
from terrain_smith.processing_algorithms.engine.work import Work


def priority_flood(heights):
    levels = np.pad(heights.astype(float), 1, constant_values=np.nan)
    is_seen = np.isnan(levels)
    queue = [(-np.inf, *cell) for cell in np.argwhere(is_seen).tolist()]
    while queue:
        level, row, col = heapq.heappop(queue)
        for r in range(max(row - 1, 0), min(row + 2, len(levels))):
            for c in range(max(col - 1, 0), min(col + 2, levels.shape[1])):
                if not is_seen[r, c]:
                    is_seen[r, c], levels[r, c] = True, max(level, levels[r, c])
                    heapq.heappush(queue, (levels[r, c], r, c))
    return levels[1:-1, 1:-1].astype(heights.dtype)


def runoff_of(heights, cell=(1.0, 1.0)):
    ground = ground_of(heights, cell)
    return Runoff.of(ground, ground.grid.window, ground.grid.window.tiles(64, 64), Work())


def rough(seed):
    random = np.random.default_rng(seed)
    heights = random.normal(0, 2, random.integers(1, 60, 2))
    if seed % 4 > 1:
        heights = heights.cumsum(axis=0).cumsum(axis=1) / 20
    heights = heights.round() if seed % 2 else heights.astype(np.float32)
    heights[random.random(heights.shape) < seed % 3 / 100] = np.nan
    return heights


@pytest.mark.parametrize("seed", range(40))
def test_ponds_are_those_of_a_priority_flood(seed):
    heights = rough(seed)
    np.testing.assert_array_equal(runoff_of(heights).depths, priority_flood(heights) - heights)


def test_ponds_are_exact_across_strips():
    heights = (exact_fractal(0.5, 520, 1) / 2).round()
    np.testing.assert_array_equal(runoff_of(heights).depths, priority_flood(heights) - heights)


@pytest.mark.parametrize("seed", range(12))
def test_each_cell_s_rain_is_counted_all_the_way_down(seed):
    heights = rough(seed)
    runoff = runoff_of(heights, (2.0, 3.0))
    routing = runoff.routing
    cells, expected = np.flatnonzero(routing.directions != NOWHERE), np.zeros(routing.lattice.size)
    assert len(cells) == np.isfinite(heights).sum()
    for _ in range(heights.size):
        np.add.at(expected, cells, 6)
        below = routing.receivers(cells)
        assert (routing.levels[below] <= routing.levels[cells]).all()
        cells = below[routing.directions[below] != NOWHERE]
    assert not len(cells)
    is_land = routing.directions != NOWHERE
    np.testing.assert_array_equal(runoff.areas(Work())[is_land], expected[is_land])


def test_flow_paths_run_downhill_and_meet_end_to_start():
    x, y = centres((90, 81))
    runoff = runoff_of(
        0.2 * y
        + np.minimum(abs(x - 40.5), abs(abs(x - 40.5) - (y - 40).clip(0)) + 9 * (y < 40))
        - 0.0
    )
    lines, areas = runoff.paths(runoff.areas(Work()), 300)
    starts, ends = (shapely.get_coordinates(shapely.get_point(lines, end)) for end in (0, -1))
    assert len(lines) >= 3
    assert (ends[:, 1] < starts[:, 1]).all()
    assert ends[areas.argmax()].tolist() == [40.5, 0.5]
    assert all(end in starts.tolist() or end[1] == 0.5 for end in ends.tolist())


def terrain(seed, side=256):
    heights = exact_fractal(0.8, side, seed)
    return ((heights - heights.min()) / np.ptp(heights) * 250).astype(np.float32)


def eroded(heights, strength=0.5, seed=1, threads=2):
    heights = heights.copy()
    erode(heights, Metric(*np.array([10.0, 0, 10])), strength, seed, Work(threads=threads))
    return heights


@pytest.mark.parametrize("seed", range(4))
def test_eroded_ground_drains_and_keeps_its_large_forms(seed):
    source = terrain(seed)
    heights = eroded(source)
    assert (runoff_of(heights).depths > np.ptp(heights) / 1000).mean() < 0.01
    assert np.corrcoef(heights.ravel(), source.ravel())[0, 1] > 0.9
    assert source.min() <= heights.min() < heights.max() <= source.max()


def test_no_grid_direction_and_no_border_shows():
    turns, rims = [], []
    for seed in range(4):
        down, across = np.gradient(eroded(terrain(seed)))
        aspect, slope = np.arctan2(down, across), np.hypot(down, across)
        turns.append([np.cos(4 * aspect).mean(), np.cos(8 * aspect).mean()])
        ring = [
            np.r_[slope[k], slope[-1 - k], slope[:, k], slope[:, -1 - k]].mean() for k in (1, 12)
        ]
        rims.append(ring[0] / ring[1])
    assert np.abs(np.mean(turns, axis=0)).max() < 0.05
    assert np.mean(rims) == pytest.approx(1, abs=0.15)


def test_rivers_are_concave_and_hillsides_rest():
    heights = eroded(terrain(5, 400) * 1.2)
    runoff = runoff_of(heights, (10.0, 10.0))
    routing, lattice = runoff.routing, runoff.routing.lattice
    cells = np.flatnonzero(routing.directions != NOWHERE)
    falls = routing.levels[cells] - routing.levels[routing.receivers(cells)]
    sizes = np.log10(runoff.areas(Work())[cells] / 100).astype(int)
    means = [falls[(sizes == size) & (falls < 1e9)].mean() for size in range(4)]
    assert means == sorted(means, reverse=True)
    assert means[3] < means[0] / 4
    steepest = np.percentile(np.abs(np.diff(lattice.inner(routing.levels))), 99.9) / 10
    assert np.degrees(np.arctan(steepest)) < 45


def test_a_seed_gives_one_result_on_any_number_of_threads():
    source = terrain(1, 520)
    one = eroded(source, threads=1)
    np.testing.assert_array_equal(one, eroded(source, threads=4))
    assert np.abs(one - eroded(source, seed=2)).mean() > 1


def test_erosion_keeps_voids_and_the_sea():
    source = np.maximum(terrain(2) - np.linspace(0, 400, 256, dtype=np.float32), 0)
    source[100:130, 20:50] = np.nan
    heights = eroded(source)
    np.testing.assert_array_equal(np.isnan(heights), np.isnan(source))
    assert (heights[:, -60:] == 0).all()
    assert np.nanstd(heights - source) > 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (47, 93)])
def test_any_shape_erodes_to_sound_heights(shape):
    source = np.random.default_rng(0).normal(0, 1, shape).cumsum(axis=0).cumsum(axis=1)
    heights = eroded(source)
    assert source.min() <= heights.min() <= heights.max() <= source.max()


def test_no_strength_and_flat_ground_change_nothing():
    np.testing.assert_array_equal(eroded(terrain(0), 0), terrain(0))
    assert (eroded(np.full((50, 50), 7.0)) == 7).all()
