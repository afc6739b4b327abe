"""Inward transitions, benches, ditches, crowns and curves, against closed forms."""

import numpy as np
import pytest
import shapely
from support.arrays import centres, edited, figures_of, heights_of, hills, plan_of

SHAPE = (120, 160)
FLAT = np.full(SHAPE, 100.0)
X, Y = centres(SHAPE)
SLOPES = {"transition": "slope", "cut_slope": 2, "fill_slope": 3}


@pytest.mark.parametrize("angle", [0, 31])
@pytest.mark.parametrize(("target", "height"), [("level", 97), ("offset", -3), ("offset", 3)])
def test_a_pond_or_a_heap_by_its_outline_holds_the_volume_of_a_frustum(target, height, angle):
    a, b, depth, run = 70, 40, 3, 3 if height == 3 else 2
    outline = shapely.affinity.rotate(shapely.box(40, 40, 40 + a, 40 + b), angle)
    plan = plan_of(FLAT, [outline], target=target, height=height, side="inside", **SLOPES)
    volume = a * b * depth - (a + b) * run * depth**2 + 4 * run**2 * depth**3 / 3
    assert abs(figures_of(plan)[0].net) == pytest.approx(volume, rel=0.002)
    assert (heights_of(plan) == FLAT)[~shapely.contains_xy(outline, X, Y)].all()


def test_on_a_hillside_inward_slopes_fall_from_the_outline_at_their_true_angle():
    ground, outline = (
        100 + 0.1 * X + 0.04 * Y,
        shapely.Point(80, 60).buffer(40) - shapely.box(70, 80, 90, 120),
    )
    result = edited(ground, [outline], height=107, side="inside", **SLOPES)
    rim = shapely.get_coordinates(shapely.segmentize(outline.boundary, 0.05))
    inside = shapely.contains_xy(outline, X, Y)
    distance, on_rim = (
        np.hypot(X[inside, None] - rim[:, 0], Y[inside, None] - rim[:, 1]),
        100 + rim @ [0.1, 0.04],
    )
    expected = np.clip(
        107, (on_rim - distance / 2).max(axis=1), (on_rim + distance / 3).min(axis=1)
    )
    np.testing.assert_allclose(result[inside], expected, atol=3e-3)
    np.testing.assert_array_equal(result[~inside], ground[~inside])


def test_an_inward_blend_mirrors_the_outward_formula():
    ground, outline = hills(SHAPE), shapely.box(30, 20, 130, 100)
    share = np.minimum(shapely.distance(outline.boundary, shapely.points(X, Y)) / 12, 1)
    share *= shapely.contains_xy(outline, X, Y)
    result = edited(ground, [outline], height=90, side="inside", width=12)
    np.testing.assert_allclose(result, ground * (1 - share) + 90 * share, atol=1e-3)


def test_slopes_that_meet_above_the_target_leave_a_v_and_report_its_depth():
    channel = shapely.LineString([(20, 60.5), (140, 60.5)])
    plan = plan_of(
        FLAT, [channel], target="offset", height=-9, side="inside", footprint_width=12, **SLOPES
    )
    np.testing.assert_allclose(
        heights_of(plan)[:, 80], 100 - np.maximum(6 - abs(Y[:, 0] - 60.5), 0) / 2, atol=1e-3
    )
    assert figures_of(plan)[0].cut_depth == pytest.approx(3, abs=1e-3)


def test_a_pond_starts_from_the_slope_of_a_pad_beside_it_whichever_came_first():
    shapes, given = (
        [shapely.box(62, 30, 110, 90), shapely.box(20, 30, 60, 90)],
        {"height": [96, 104]},
    )
    result = edited(FLAT, shapes, side=["inside", "outside"], **given, **SLOPES)
    expected = np.maximum(104 - 2 / 3 - (X[0, 62:85] - 62) / 2, 96)
    np.testing.assert_allclose(result[60, 62:85], expected, atol=0.05)


def test_a_ditch_that_runs_into_a_pond_does_not_deepen_it():
    shapes = [shapely.box(60, 30, 130, 90), shapely.LineString([(10, 60), (100, 60)])]
    given = {
        "target": "offset",
        "height": [-3, -1],
        "footprint_width": 4,
        "side": ["inside", "outside"],
    }
    result = edited(FLAT, shapes, **given, **SLOPES)
    assert result.min() == 97
    assert (np.diff(result[60, 12:100]) <= 0).all()


def benched(distance, run, height=2, width=3):
    stations = np.cumsum([0, *[height * run, width] * 20])
    return np.interp(distance, stations, (np.arange(41) + 1) // 2 * height)


@pytest.mark.parametrize("grade", [0, 0.1])
@pytest.mark.parametrize("rise", [-9, 9])
def test_a_section_through_crown_ditch_and_benches_is_exact(rise, grade):
    ground = 100 + grade * X
    road = shapely.LineString([(x, 60.2, 100 + rise + grade * x) for x in (-200, 400)])
    given = {"crossfall": 2.5, "ditch_depth": 0.5, "bench_height": 2, "bench_width": 3}
    result = edited(ground, [road], target="vertex_z", footprint_width=8, **given, **SLOPES)
    offset = np.abs(Y - 60.2)
    out, crown = np.maximum(offset - 4, 0), rise - 0.025 * np.minimum(offset, 4)
    if rise > 0:
        expected = np.maximum(crown - benched(out, 3), 0)
    else:
        expected = np.minimum(
            crown + np.where(out < 2, abs(out - 1) / 2 - 0.5, benched(out - 2, 2)), 0
        )
    np.testing.assert_allclose(result - ground, expected, atol=1e-3)


def test_inward_slopes_have_benches_and_a_wall():
    outline = shapely.box(20, 10, 140, 110)
    given = {"bench_height": 2, "bench_width": 3, "max_reach": 20}
    result = edited(FLAT, [outline], height=80, side="inside", **given, **SLOPES)
    distance = shapely.distance(outline.boundary, shapely.points(X, Y)) * shapely.contains_xy(
        outline, X, Y
    )
    np.testing.assert_allclose(
        result, np.where(distance > 20, 80, 100 - benched(distance, 2)), atol=1e-3
    )


@pytest.mark.parametrize("transition", ["blend", "slope"])
@pytest.mark.parametrize(("target", "height"), [("level", 102), ("offset", 2)])
def test_a_crown_falls_to_the_edge_and_the_transition_starts_there(target, height, transition):
    line = shapely.LineString([(20, 30), (100, 40), (120, 100)])
    given = {"footprint_width": 10, "crossfall": 4, "width": 1.8 * 3, "transition": transition}
    distance = shapely.distance(line, shapely.points(X, Y))
    expected = 100 + np.interp(distance, [0, 5, 5 + 1.8 * 3], [2, 1.8, 0])
    np.testing.assert_allclose(
        edited(FLAT, [line], target=target, height=height, **given), expected, atol=1e-3
    )


def test_a_ditch_leaves_a_roads_ends_open():
    road = shapely.LineString([(30, 60.5), (130, 60.5)])
    result = edited(FLAT, [road], height=100, footprint_width=7, ditch_depth=0.75, **SLOPES)
    assert result[:, 80].min() == pytest.approx(99.25, abs=1e-3)
    assert (result[:, :30] == 100).all()
    assert (result[:, 130:] == 100).all()


@pytest.mark.parametrize(("asked", "radius"), [(25, 25), (500, 60)])
def test_a_corner_becomes_the_largest_arc_that_fits(asked, radius):
    corner = shapely.LineString([(20, 20), (120, 20), (120, 80)])
    plan = plan_of(FLAT, [corner], height=101, curve_radius=asked, footprint_width=6, width=4)
    assert figures_of(plan)[0].length == pytest.approx(160 - (2 - np.pi / 2) * radius, abs=0.01)
    in_bend = (120 - radius < X) & (20 + radius > Y)
    off_arc = np.abs(np.hypot(X - 120 + radius, Y - 20 - radius) - radius)
    expected = 100 + np.interp(off_arc, [3, 7], [1, 0])
    np.testing.assert_allclose(heights_of(plan)[in_bend], expected[in_bend], atol=2e-3)


def test_a_ring_has_all_its_corners_rounded_and_a_junction_none():
    ring = shapely.box(30, 20, 130, 100).boundary
    spur = shapely.LineString([(130, 100), (150, 110)])
    for shapes, corners in (([ring], 4), ([ring, spur], 3)):
        length = figures_of(plan_of(FLAT, shapes, height=101, curve_radius=10))[0].length
        assert length == pytest.approx(360 - corners * (2 - np.pi / 2) * 10, abs=0.02)
