"""The documented rules for blended edits, cell by cell with shapely."""

import numpy as np
import shapely

from .arrays import centres

STATISTICS = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


def brute_force(heights, edits, cell=(1.0, 1.0)):
    """Each edit is a dict of `geometry` and settings. Returns the heights and the cells reached."""
    x, y = centres(heights.shape, cell)
    points, result = shapely.points(x, y), heights.astype(float)
    reached, passes = np.zeros(heights.shape, bool), []
    for edit in edits:
        overlaps = (edit["geometry"].intersection(other["geometry"]).area for other in edits)
        under = [n for n, area in zip(passes, overlaps, strict=False) if area > cell[0] * cell[1]]
        passes.append(max(under, default=-1) + 1)

    for number in sorted(set(passes)):
        ground, footprints = result, []
        total, weights = ground.copy(), np.ones(heights.shape)
        for edit in (e for e, n in zip(edits, passes, strict=True) if n == number):
            inside = shapely.contains_xy(edit["geometry"], x, y)
            target = _target(edit, ground, inside, cell)
            if target is None:
                continue
            footprints.append((inside, target))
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
        for inside, target in footprints:
            result[inside] = target[inside]
    return result, reached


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
