"""The documented rules for blended edits, cell by cell with shapely."""

from itertools import combinations

import numpy as np
import shapely
from hypothesis import reject

from .arrays import centres

STATISTICS = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


def brute_force(heights, edits, cell=(1.0, 1.0)):
    """Each edit is a dict of `geometry` and settings. Returns the heights and the cells reached."""
    x, y = centres(heights.shape, cell)
    points, result = shapely.points(x, y), heights.astype(float)
    reached, edits = np.zeros(heights.shape, bool), _on_the_dem(edits, heights.shape, cell)
    passes = passes_of(edits)
    for number in range(max(passes, default=-1) + 1):
        ground, footprints = result, []
        total, weights = ground.copy(), np.ones(heights.shape)
        for edit in _joined([e for e, n in zip(edits, passes, strict=True) if n == number]):
            inside = shapely.contains_xy(edit["geometry"], x, y)
            target = _target(edit, ground, inside, cell)
            if target is None:  # it must be as if it had never been there
                return brute_force(heights, [e for e in edits if e != edit], cell)
            footprints.append((abs(edit["height"]) * (edit["target"] == "offset"), inside, target))
            reached |= inside
            if edit["width"]:
                distance = shapely.distance(edit["geometry"].boundary, points)
                part = np.clip(distance / edit["width"], 1e-12, 1)
                reached |= distance < edit["width"] * (1 + 1e-5)
                if edit["transition"] == "smooth":
                    part = 3 * part**2 - 2 * part**3
                total += (1 - part) / part * target
                weights += (1 - part) / part
        result = total / weights
        for _, inside, target in sorted(footprints, key=lambda footprint: footprint[0]):
            result[inside] = target[inside]
    return result, reached


def passes_of(edits):
    """The lowest that keep the rules. Where sharing a pass cannot, nothing is known."""
    passes = [0] * len(edits)
    for _ in range(len(edits) ** 2 + 1):
        before = [*passes]
        for (i, earlier), (j, later) in combinations(enumerate(edits), 2):
            if _share_a_pass(earlier, later):
                passes[i] = passes[j] = max(passes[i], passes[j])
            elif _overlap(earlier["geometry"], later["geometry"]):
                passes[j] = max(passes[j], passes[i] + 1)
        if passes == before:
            return passes
    return reject()


def _are_pieces(one, other):
    is_alike = all(one[name] == other[name] for name in one.keys() - {"geometry"})
    can_join = one["target"] in ("level", "offset") and one.get("overlap") != "stack"
    return is_alike and can_join and one["geometry"].intersects(other["geometry"])


def _share_a_pass(earlier, later):
    are_offsets = (
        earlier["target"] == later["target"] == "offset" and later.get("overlap") != "stack"
    )
    touch = earlier["geometry"].intersects(later["geometry"])
    return _are_pieces(earlier, later) or (
        are_offsets and earlier["height"] * later["height"] > 0 and touch
    )


def _overlap(one, other):
    def thickness(shape):
        return 2 * shape.area / (shape.length or 1)

    return thickness(one & other) > min(0.05, thickness(one) / 2, thickness(other) / 2)


def _joined(edits):
    for (i, one), (j, other) in combinations(enumerate(edits), 2):
        if _are_pieces(one, other):
            whole = {**one, "geometry": one["geometry"] | other["geometry"]}
            return _joined([*edits[:i], whole, *edits[i + 1 : j], *edits[j + 1 :]])
    return edits


def _on_the_dem(edits, shape, cell):
    dem, wholes = shapely.box(0, 0, shape[1] * cell[0], shape[0] * cell[1]), _joined(edits)
    near = [whole for whole in wholes if whole["geometry"].distance(dem) <= whole["width"]]
    return [edit for edit in edits if any(edit == w or _are_pieces(edit, w) for w in near)]


def _target(edit, ground, inside, cell):
    base = ground if edit["target"] == "offset" else 0
    if edit["target"] in STATISTICS:
        values = ground[inside & ~np.isnan(ground)]
        if len(values):
            base = STATISTICS[edit["target"]](values)
        else:
            point, (rows, cols) = edit["geometry"].point_on_surface(), ground.shape
            row, col = np.clip(
                [rows - point.y / cell[1], point.x / cell[0]], 0, [rows - 1, cols - 1]
            )
            base = ground[int(row), int(col)]
            if np.isnan(base):
                return None
    target = np.broadcast_to(base + edit["height"], ground.shape)
    limit = {"cut": np.minimum, "fill": np.maximum}.get(edit["operation"])
    return limit(target, ground) if limit else target
