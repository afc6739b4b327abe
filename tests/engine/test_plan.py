import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.arrays import ground_of, heights_of, hills
from support.shapes import KINDS, shape_of
from terrain_smith.processing_algorithms.engine.editing.edits import Edits
from terrain_smith.processing_algorithms.engine.editing.plan import Plan
from terrain_smith.processing_algorithms.engine.editing.settings import TARGET
from terrain_smith.processing_algorithms.engine.work import Work

SHAPE = (100, 130)


def random_edit(random, id_):
    target, kind = (
        random.choice(list(TARGET.options)),
        random.choice([*KINDS, "line", "line", "point"]),
    )
    vertices = random.uniform(0, 110, (4, 2))
    shape = {"line": shapely.LineString(vertices), "point": shapely.Point(vertices[0])}.get(kind)
    shape = shapely.force_3d(shape or shape_of(kind, random, *SHAPE[::-1]))
    shape = shapely.transform(shape, lambda p: p + [0, 0, 4] * np.sin(p[:, :1] / 9), include_z=True)
    return Edits.of(
        [shape],
        id=id_,
        order=random.choice([np.nan, 1, 2]),
        target=target,
        height=random.uniform(-6, 6) + 100 * (target in ("level", "vertex_z")),
        grade=random.choice([0, 0, 5]),
        operation=random.choice(["both", "both", "cut", "fill"]),
        transition=random.choice(["blend", "smooth", "slope"]),
        width=random.choice([0, 4, 13]),
        footprint_width=random.choice([np.nan, 8]),
    )


def empty_plan(seed):
    ground = hills(SHAPE, seed, np.float64 if seed % 2 else np.float32)
    ground[40:52, 30:70] = np.nan
    return Plan.empty(ground_of(ground), 0, ground_of(hills(SHAPE, seed + 1)[:, :100]).sample)


@given(seed=st.integers(0, 10**6), tile=st.tuples(st.integers(13, 70), st.integers(13, 70)))
def test_any_tiling_and_thread_count_give_the_same_heights(seed, tile):
    random = np.random.default_rng(seed)
    edits = Edits.stacked([random_edit(random, id_) for id_ in range(4)])
    whole = heights_of(empty_plan(seed).revised(edits, [], Work(threads=1))[0])
    plan, _ = empty_plan(seed).revised(edits, [], Work(threads=3))
    grid = plan.ground.grid.window
    for window in grid.tiles(*tile):
        np.testing.assert_array_equal(
            plan.before_and_after(window, Work())[1], whole[window.within(grid)]
        )


@settings(max_examples=settings().max_examples // 3)
@given(seed=st.integers(0, 10**6))
def test_revising_a_plan_equals_planning_afresh_and_says_where_it_changed(seed):
    random, plan, edits = np.random.default_rng(seed), empty_plan(seed), {}
    before = heights_of(plan)
    for _ in range(12):
        id_ = int(random.integers(7))
        if id_ in edits and random.random() < 0.3:
            del edits[id_]
            plan, boxes = plan.revised(Edits.of([]), [id_], Work())
        else:
            edits[id_] = random_edit(random, id_)
            plan, boxes = plan.revised(edits[id_], [], Work())
        after = heights_of(plan)
        for row, col in np.argwhere((after != before) & ~(np.isnan(after) & np.isnan(before))):
            assert ((boxes[:, :2] <= (col, row)) & (boxes[:, 2:] > (col, row))).all(axis=1).any()
        before = after
    afresh, _ = empty_plan(seed).revised(Edits.stacked([Edits.of([]), *edits.values()]), [], Work())
    np.testing.assert_array_equal(after, heights_of(afresh))


def test_a_deep_stack_builds_each_edit_on_the_one_below():
    rings = [shapely.Point(65, 50).buffer(48 - step) for step in range(40)]
    edits = Edits.of(rings, target="max", height=1, width=0)
    plan, _ = Plan.empty(ground_of(np.zeros(SHAPE))).revised(edits, [], Work())
    assert heights_of(plan)[50, 65] == 40
