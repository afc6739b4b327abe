"""Crossfall: how far a footprint has fallen from the nearest of its lines."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, Objects, objects
from ..grid import GroundScale
from .geometry import patches
from .geometry.edges import RADIUS, Frames
from .geometry.nearest import Nearest, edges_for, measured_along
from .solved import Solved


def fall_in_patches(
    edits: Solved, keys: Ints, outside: Floats | float, scale: GroundScale
) -> Floats:
    """For ascending patches. Given a cell's distance outside, it is the fall at the edge."""
    own, long_side = edits.footprints, 1.2 * edits.placed.metric.long_side
    edges, edit = edges_for(own.edges, keys, np.zeros(len(edits)), own.cell_side, long_side)
    frames = Frames.of(edges, scale)._replace(radius=np.zeros(len(edit)))
    crossfall = edits.profiles.crossfall.astype(np.float32)[patches.edit_of(keys), None]
    return crossfall * (Nearest.at(frames, edit, keys).distances() - np.maximum(outside, 0))


def fall_at(edits: Solved, edit: Ints, x: Floats, y: Floats, scale: GroundScale) -> Floats:
    """For points in footprints."""
    distance = measured_along(_centre_lines(edits.footprints.edges), edit, x, y, scale)[0]
    return edits.profiles.crossfall[edit] * distance


def _centre_lines(per_edit: Objects) -> Objects:
    return objects(np.column_stack([own[:, :RADIUS], np.zeros(len(own))]) for own in per_edit)
