"""The target `downhill`."""

import numpy as np
import pytest
import shapely
from support.arrays import centres, edited, hills

SHAPE = (120, 200)
X, Y = centres(SHAPE)
STREAM = {"target": "downhill", "footprint_width": 3, "width": 4}


def cells_along(heights, line):
    x, y = shapely.get_coordinates(shapely.segmentize(line, 0.1)).T
    return heights[(SHAPE[0] - y).astype(np.int64), x.astype(np.int64)]


@pytest.mark.parametrize("depth", [0, 1.5])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_bed_is_the_lowest_ground_so_far_and_only_cuts(is_reversed, depth):
    ground = hills(SHAPE) / 3 - 0.06 * X + 5 * (abs(X - 120) < 6)
    line = shapely.LineString([(10.5, 60.5), (190.5, 60.5)][:: -1 if is_reversed else 1])
    result = edited(ground, [line], height=-depth, **STREAM)
    np.testing.assert_allclose(
        result[59, 10:191], np.minimum.accumulate(ground[59, 10:191]) - depth, atol=1e-3
    )
    assert (result <= ground).all()


@pytest.mark.parametrize("width", [np.nan, 6])
@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_no_bed_of_a_network_rises_whichever_way_its_lines_were_drawn(seed, depth, width):
    random, ground = np.random.default_rng(seed), hills(SHAPE, seed) / 2 - 0.12 * X
    nodes = np.array(
        [(190, 60), (140, 55), (90, 30), (85, 90), (20, 12), (15, 48), (20, 75), (25, 108)]
    )
    nodes = nodes + random.uniform(-5, 5, nodes.shape)
    reaches = [
        shapely.LineString(
            [nodes[n], (nodes[n] + nodes[n // 2]) / 2 + random.uniform(-5, 5, 2), nodes[n // 2]]
        )
        for n in range(1, 8)
    ]
    drawn = [reach.reverse() if random.random() < 0.5 else reach for reach in reaches]
    result = edited(ground, drawn, height=-depth, **{**STREAM, "footprint_width": width})
    for source in range(4, 8):
        course = shapely.line_merge(
            shapely.MultiLineString([reaches[n - 1] for n in (source, source // 2, 1)]),
            directed=True,
        )
        bed = cells_along(result, course)  # a bend can clip a cell that is low by nature
        assert (bed - np.minimum.accumulate(bed)).max() < (1e-3 if depth else 0.04)
    lowest = min(cells_along(ground, reach).min() for reach in reaches)
    assert cells_along(result, reaches[0])[-1] > lowest - depth - 0.3


def test_a_tributary_that_ends_beside_a_stream_flows_into_it():
    ground = 100 - 0.05 * X + 0.02 * abs(Y - 60) - 3 * (np.hypot(X - 60, Y - 100) < 4)
    lines = [
        shapely.LineString(line) for line in ([(10, 60.5), (190, 60.5)], [(60.5, 62), (60.5, 115)])
    ]
    result = edited(ground, lines, **STREAM)
    np.testing.assert_allclose(result[59, 61:100], ground[16:24, 60].min(), atol=1e-3)
    np.testing.assert_allclose(result[59, 10:50], ground[59, 10:50], atol=1e-3)


def test_a_network_drains_to_an_outlet_beyond_the_dem():
    ground = 100 - 0.05 * X + 2 * (abs(X - 100) < 5)
    parts = [
        [(20, 30.5), (230, 30.5), (250, 60)],
        [(40, 90.5), (230, 90.5), (250, 60)],
        [(250, 60), (400, 60)],
    ]
    result = edited(ground, [*map(shapely.LineString, parts)], **STREAM)
    np.testing.assert_allclose(
        result[[29, 89], 41:], np.minimum.accumulate(ground[[29, 89], 41:], axis=1), atol=1e-3
    )


@pytest.mark.parametrize("turn", range(4))
def test_a_ring_falls_both_ways_to_its_lowest_point(turn):
    x, y = centres((100, 100))
    ground = 100 + 0.05 * x + 0.03 * y + 2 * (np.abs(x - 50) < 4)
    corners = np.roll([(20.5, 20.5), (80.5, 20.5), (80.5, 80.5), (20.5, 80.5)], turn, axis=0)
    ground = np.rot90(ground, turn).copy()
    ring = shapely.LineString([*corners, corners[0]])
    result = edited(ground, [ring], target="downhill", height=-1, footprint_width=2, width=0)
    square = result[19:80, 20:81]
    bed = np.concatenate([np.rot90(square, side)[0, :-1] for side in range(4)])
    rises = np.diff(np.roll(bed, -bed.argmin()), append=bed.min())
    assert np.abs(rises).max() < 0.6
    assert np.abs(rises).sum() == pytest.approx(2 * np.ptp(bed), abs=1e-3)
    assert np.ptp(bed) == pytest.approx(60 * 0.08, abs=0.1)
