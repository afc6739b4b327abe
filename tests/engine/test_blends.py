import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support.arrays import centres, edited, hills
from support.brute_force import brute_force
from support.shapes import KINDS, shape_of
from terrain_smith.processing_algorithms.engine.editing.targets import statistics

EDIT = st.fixed_dictionaries(
    {
        "geometry": st.sampled_from(KINDS),
        "target": st.sampled_from(["level", "offset", "mean", "median", "min", "max"]),
        "height": st.floats(-300, 300) | st.just(7.0),
        "operation": st.sampled_from(["both", "both", "cut", "fill"]),
        "transition": st.sampled_from(["blend", "smooth"]),
        "overlap": st.sampled_from(["join", "join", "stack"]),
        "width": st.sampled_from([0, 0.4, 3, 11, 60]),
    }
)


@given(
    edits=st.lists(EDIT, min_size=1, max_size=5),
    cell=st.sampled_from([(1, 1), (2, 0.7), (0.25, 0.3)]),
    seed=st.integers(0, 10**6),
    has_voids=st.booleans(),
)
def test_every_cell_matches_brute_force_and_the_rest_keep_their_bits(edits, cell, seed, has_voids):
    random, ground = np.random.default_rng(seed), hills((61, 83), seed)
    ground[random.random(ground.shape) < 0.02] = -0.0
    if has_voids:
        ground[20:30, 10:50] = ground[random.random(ground.shape) < 0.03] = np.nan
    edits = [
        {**e, "geometry": shape_of(e["geometry"], random, 83 * cell[0], 61 * cell[1])}
        for e in edits
    ]
    columns = {name: [edit[name] for edit in edits] for name in edits[0]}

    result = edited(ground, columns.pop("geometry"), cell, **columns)

    expected, reached = brute_force(ground, edits, cell)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-3)
    untouched = ~reached & ~np.isnan(ground)
    assert result[untouched].tobytes() == ground[untouched].tobytes()


def test_a_wide_buffer_on_an_intricate_shore_is_exact():
    ground = hills((300, 320))
    lake = shape_of("shore", np.random.default_rng(4), 320, 300).buffer(20) - shapely.box(
        0, 0, 9, 9
    )
    edit = {
        "target": "level",
        "height": 0,
        "operation": "both",
        "transition": "blend",
        "width": 150,
    }
    expected, _ = brute_force(ground, [{"geometry": lake, **edit}])
    np.testing.assert_allclose(edited(ground, [lake], **edit), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("transition", ["blend", "smooth", "slope"])
def test_an_offset_of_zero_changes_nothing(transition):
    ground = hills((40, 40)) * 5
    result = edited(
        ground, [shapely.box(9, 9, 22, 27)], target="offset", height=0, transition=transition
    )
    assert np.array_equal(result, ground)


def test_a_pond_can_be_dug_in_a_plateau():
    shapes = [shapely.box(10, 10, 90, 90), shapely.box(40, 40, 60, 60)]
    result = edited(
        np.zeros((100, 100)), shapes, target=["level", "mean"], height=[30, -4], width=8
    )
    assert (result[50, 50], result[50, 20]) == (26, 30)
    assert result[50, 63] == pytest.approx(26 + 4 * 3.5 / 8)


def test_polygons_that_share_an_edge_through_cell_centres_leave_no_gap():
    halves = [
        shapely.Polygon([(0, 0), (20, 0), (20, 20)]),
        shapely.Polygon([(0, 0), (20, 20), (0, 20)]),
    ]
    assert set(edited(np.zeros((20, 20)), halves, height=[1, 2], width=0).ravel()) == {1, 2}


def test_the_default_width_is_five_cells():
    result = edited(np.zeros((9, 20)), [shapely.box(-9, -9, 9, 99)], (3, 3), height=10)
    np.testing.assert_allclose(result[4, 2:9], [10, 9, 7, 5, 3, 1, 0], atol=1e-5)


@pytest.mark.parametrize("digits", [0, 6])
def test_the_median_of_more_cells_than_fit_in_memory_is_exact(monkeypatch, digits):
    monkeypatch.setattr(statistics, "_VALUES_IN_MEMORY", 50)
    ground = hills((600, 120), dtype=float).round(digits)
    ground[5, 5] = 1e7
    result = edited(ground, [shapely.box(0, 0, 120, 600)], target="median")
    assert result[0, 0] == np.median(ground)


@given(seed=st.integers(0, 10**6), size=st.sampled_from([3, 9]), is_point=st.booleans())
def test_lines_and_points_blend_from_their_exact_round_footprints(seed, size, is_point):
    cell, ground = (1.5, 1), hills((60, 50), seed)
    vertices = np.random.default_rng(seed).uniform(-5, 70, (5, 2))
    shape = (shapely.MultiPoint if is_point else shapely.LineString)(vertices)
    result = edited(ground, [shape], cell, height=40, footprint_width=size, width=7)
    part = (
        (shapely.distance(shape, shapely.points(*centres(ground.shape, cell))) - size / 2) / 7
    ).clip(0, 1)
    np.testing.assert_allclose(result, 40 * (1 - part) + ground * part, rtol=0, atol=1e-3)
