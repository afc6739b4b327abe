"""Crossfall: how far a footprint has fallen from the nearest of its lines."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, Objects, objects
from ..grid import GroundScale
from .geometry import patches
from .geometry.edges import RADIUS, Frames, flattened
from .geometry.nearest import Nearest, edges_for, measured_along
from .solved import Solved

_TAPER, _SCALLOPS = 3, 0.05  # in radii; the latter is what the discs of a landing leave uncovered


def fall_in_patches(
    edits: Solved, keys: Ints, outside: Floats | float, scale: GroundScale
) -> Floats:
    """For ascending patches. Given a cell's distance outside, it is the fall at the edge."""
    own, long_side = edits.footprints, 1.2 * edits.placed.metric.long_side
    edges, edit = edges_for(own.edges, keys, np.zeros(len(edits)), own.cell_side, long_side)
    frames = Frames.of(edges, scale)._replace(radius=np.zeros(len(edit)))
    crossfall = edits.profiles.crossfall.astype(np.float32)[patches.edit_of(keys), None]
    fall = crossfall * (Nearest.at(frames, edit, keys).distances() - np.maximum(outside, 0))
    landed = _landed(edits)
    if len(rows := np.flatnonzero(np.isin(patches.edit_of(keys), landed))):
        discs, owner = flattened(edits.transitions.landings[landed])
        away = Nearest.at(Frames.of(discs, scale), landed[owner], keys[rows]).distances()
        away -= np.broadcast_to(np.maximum(outside, 0), fall.shape)[rows]
        fall[rows] *= _share(away, own.radius[patches.edit_of(keys[rows]), None])
    return fall


def fall_at(edits: Solved, edit: Ints, x: Floats, y: Floats, scale: GroundScale) -> Floats:
    """For points in footprints."""
    distance = measured_along(_centre_lines(edits.footprints.edges), edit, x, y, scale)[0]
    fall, landed = edits.profiles.crossfall[edit] * distance, _landed(edits)
    if len(on := np.flatnonzero(np.isin(edit, landed))):
        discs, owner = edits.transitions.landings[landed], np.searchsorted(landed, edit[on])
        away = measured_along(discs, owner, x[on], y[on], scale)[0]
        fall[on] *= _share(away, edits.footprints.radius[edit[on]])
    return fall


def _landed(edits: Solved) -> Ints:
    return np.flatnonzero([own is not None and len(own) > 0 for own in edits.transitions.landings])


def _share(away: Floats, radius: Floats) -> Floats:
    """A crown on a platform would cut ruts into it, so it starts beyond."""
    return np.clip((away / radius - _SCALLOPS) / _TAPER, 0, 1)


def _centre_lines(per_edit: Objects) -> Objects:
    return objects(np.column_stack([own[:, :RADIUS], np.zeros(len(own))]) for own in per_edit)
