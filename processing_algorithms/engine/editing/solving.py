"""Working out the targets of one pass's edits, and how far each reaches, from its ground."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints, groups
from .formation import Form
from .geometry import patches
from .geometry.footprints import OUTWARD
from .geometry.pairs import RIVAL_RANGE
from .placed import Placed
from .site import Site
from .solved import Solved, Status, Transitions
from .targets.registry import TARGETS
from .transitions.daylight import trace_slopes
from .transitions.rims import uneven_rims


def solve(pieces: Solved, site: Site) -> Solved:
    """The pieces of an edit must lie together, and all be there if it `is_solved_whole`."""
    targets, formation = [*TARGETS.values()], Solved.alone(pieces.placed).formation
    for target, rows in groups(pieces.placed.target):
        formation[rows] = targets[target].solve(pieces.placed[rows], site)
    solved = replace(pieces, formation=formation, transitions=Transitions.none(len(pieces)))
    has_ground = ~np.isnan(formation.level)
    if has_ground.all():
        return with_transitions(solved, site)
    solved.transitions.status[~has_ground] = Status.NO_GROUND
    solved.transitions[has_ground] = with_transitions(solved[has_ground], site).transitions
    return solved


def is_solved_whole(pieces: Placed) -> Bools:
    """Whether the transition depends on all the pieces of the edit, and not only those nearby."""
    has_outline = pieces.whose_target(lambda target: target.needs_surface)
    return pieces.profiles.has_slopes | (has_outline & (pieces.profiles.width > 0))


def with_transitions(pieces: Solved, site: Site) -> Solved:
    """For pieces that have their formation."""
    pieces = replace(pieces, transitions=Transitions.none(len(pieces)))
    found, profiles, own = pieces.transitions, pieces.profiles, pieces.footprints
    is_graded = pieces.formation.form == Form.GRADE_LINE
    further = is_graded * (RIVAL_RANGE - 1) * (profiles.width + own.radius)
    found.reach[:] = own.boxes(profiles.width + further)

    needs_rim = profiles.has_slopes | ((profiles.width > 0) & ~is_graded)
    if len(rows := np.flatnonzero(pieces.has_uneven_edge & needs_rim)):
        some = pieces[rows]
        found.rim[rows] = uneven_rims(some, site.ground)[some.joined()[1]]
    if len(rows := np.flatnonzero(profiles.has_slopes)):
        edits, edit = pieces[rows].joined()
        is_level = ~edits.has_uneven_edge
        edits.transitions.rim[is_level] = edits.footprints.edges[is_level]
        _add_slopes(pieces, rows, edits, edit, site)
    return pieces


def ground_used(pieces: Solved, rows: Ints) -> Floats:
    """Boxes around the ground that some were worked out from; NaN if none was."""
    placed, own = pieces.placed, pieces.footprints
    surroundings = np.array([target.surroundings for target in TARGETS.values()], float)
    margin = surroundings[placed.target[rows]] + pieces.formation.halo[rows] + 2 * patches.SIDE
    # An edit that found no ground has no reach, but would come to life on a filled void.
    distance = (placed.profiles.width[rows] + own.gap[rows]) / own.cell_side[rows]
    around, reach = own.bounds[rows] + np.outer(distance, OUTWARD), pieces.reach[rows]
    low, high = np.fmin(reach, around)[:, :2], np.fmax(reach, around)[:, 2:]
    boxes = np.hstack([low, high]) + np.outer(margin, OUTWARD)
    reads_ground = placed.whose_target(lambda target: target.reads_ground)
    boxes[~(reads_ground | placed.profiles.has_slopes)[rows]] = np.nan
    return boxes


def _add_slopes(pieces: Solved, rows: Ints, edits: Solved, edit: Ints, site: Site) -> None:
    found, traced = pieces.transitions, trace_slopes(edits, site)
    found.rim[rows], found.daylight[rows] = edits.transitions.rim[edit], traced.daylight[edit]
    is_off = (edits.footprints.gap > 0) & np.isnan(traced.bounds[:, 0])
    found.status[rows] = np.where(is_off, Status.OFF_THE_DEM, traced.status)[edit]
    around, slopes = pieces.footprints[rows].boxes(traced.extent[edit]), traced.bounds[edit]
    low, high = np.maximum(around[:, :2], slopes[:, :2]), np.minimum(around[:, 2:], slopes[:, 2:])
    found.reach[rows, :2] = np.fmin(found.reach[rows, :2], low)
    found.reach[rows, 2:] = np.fmax(found.reach[rows, 2:], high)
