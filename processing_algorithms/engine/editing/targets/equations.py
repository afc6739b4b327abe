"""Solving the sparse equations of membranes."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

from ...arrays import Floats, Ints
from ...work import Work

_MOST_FACTORED = 200_000  # unknowns; their factors take 700 bytes each
_RESIDUAL = 1e-13  # of the forces
_MOST_ROUNDS, _MOST_STEPS = 6, 400


def solved_in_turn(system: Any, forces: Floats, counts: Ints, work: Work) -> Floats:
    """Block by block along the diagonal, so that not a bit of one depends on the others."""
    heights, start = np.empty(len(forces)), 0
    for end in np.cumsum(counts[counts > 0]).tolist():
        work.check()
        first, last = system.indptr[start], system.indptr[end]
        entries = (
            system.data[first:last],
            system.indices[first:last] - start,
            system.indptr[start : end + 1] - first,
        )
        own = sparse.csc_matrix(entries, (end - start, end - start))
        heights[start:end], start = _solved(own, forces[start:end], work), end
    return heights


def _solved(system: Any, forces: Floats, work: Work) -> Floats:
    if len(forces) > _MOST_FACTORED and (heights := _iterated(system, forces, work)) is not None:
        return heights
    factors = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, panel_size=2, relax=2)
    return factors.solve(forces)


def _iterated(system: Any, forces: Floats, work: Work) -> Floats | None:
    """None if it does not settle, as when a long strip is held at one end only."""
    heights, residual = np.zeros(len(forces)), forces
    # Each round gains five digits. The keyword that asks for more differs between scipy's versions.
    for _ in range(_MOST_ROUNDS):
        if (size := np.linalg.norm(residual)) <= _RESIDUAL * np.linalg.norm(forces):
            return heights
        step, _ = bicgstab(
            system, residual / size, atol=0, maxiter=_MOST_STEPS, callback=lambda _: work.check()
        )
        heights += size * step
        residual = forces - system @ heights
    return None
