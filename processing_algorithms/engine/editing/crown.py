"""Crossfall: how far a footprint has fallen from the nearest of its lines.

On a platform or an earlier road a crown would cut ruts, so there a road takes the tilt of that.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, Objects, numbered, objects
from ..grid import GroundScale
from .geometry import patches
from .geometry.edges import RADIUS, X0, X1, Y0, Y1, Z0, Z1, Frames, flattened
from .geometry.nearest import Nearest, edges_for, heights_along, measured_along
from .solved import Solved

TILT = [Z0, Z1]  # a landing's discs have no heights, and hold its rise per cell in x and y there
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
        edit = patches.edit_of(keys[rows]).repeat(patches.CELLS)
        x, y = (values.ravel() for values in patches.centres_of(keys[rows]))
        fall[rows] = _landing(edits, edit, x, y, away.ravel(), fall[rows].ravel(), scale).reshape(
            away.shape
        )
    return fall


def fall_at(edits: Solved, edit: Ints, x: Floats, y: Floats, scale: GroundScale) -> Floats:
    """For points in footprints."""
    distance = measured_along(_centre_lines(edits.footprints.edges), edit, x, y, scale)[0]
    fall, landed = edits.profiles.crossfall[edit] * distance, _landed(edits)
    if len(on := np.flatnonzero(np.isin(edit, landed))):
        discs, owner = edits.transitions.landings[landed], np.searchsorted(landed, edit[on])
        away = measured_along(discs, owner, x[on], y[on], scale)[0]
        fall[on] = _landing(edits, edit[on], x[on], y[on], away, fall[on], scale)
    return fall


def _landed(edits: Solved) -> Ints:
    return np.flatnonzero([own is not None and len(own) > 0 for own in edits.transitions.landings])


def _landing(
    edits: Solved, edit: Ints, x: Floats, y: Floats, away: Floats, fall: Floats, scale: GroundScale
) -> Floats:
    """The fall of points, as it gives way to the tilt of a landing that is so far away."""
    share = np.clip((away / edits.footprints.radius[edit] - _SCALLOPS) / _TAPER, 0, 1)
    fall = fall * share
    near = np.flatnonzero((share < 1) & edits.transitions.is_warped[edit])
    warped, owner = numbered(edit[near])

    def nearest(per_edit: Objects, columns: list[int]) -> Floats:
        """What the edges hold in these columns, at their points nearest to ours."""
        order = [X0, Y0, columns[0], X1, Y1, columns[-1], RADIUS]
        edges = objects(own[:, order] for own in per_edit[warped])
        return heights_along(edges, owner, x[near], y[near], scale)

    for place, axis, tilt in ((x, [X0, X1], TILT[:1]), (y, [Y0, Y1], TILT[1:])):
        offset = place[near] - nearest(edits.footprints.edges, axis)
        fall[near] -= (1 - share[near]) * offset * nearest(edits.transitions.landings, tilt)
    return fall


def _centre_lines(per_edit: Objects) -> Objects:
    return objects(np.column_stack([own[:, :RADIUS], np.zeros(len(own))]) for own in per_edit)
