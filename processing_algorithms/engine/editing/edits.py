"""Edits as specified: a shape on the map and a value for each setting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints, Objects, Table, Texts, integers, objects
from ..translation import tr
from .settings import SETTINGS
from .targets.registry import TARGETS, Target


def sequence(ids: Any, orders: Any) -> Ints:
    """The order in which edits apply: by their own, where that is set, and then by age."""
    ids = np.asarray(ids, np.int64)
    # QGIS numbers features that are not yet saved -1, -2, and so on.
    return np.lexsort((np.abs(ids), ids < 0, np.asarray(orders, float)))


@dataclass(frozen=True)
class Edits(Table):
    """One row for each feature. A number that is not set is NaN."""

    id: Ints
    order: Floats
    geometry: Objects  # valid, not empty, in the DEM's CRS
    target: Texts
    height: Floats
    grade: Floats
    aspect: Floats
    operation: Texts
    transition: Texts
    width: Floats
    cut_slope: Floats
    fill_slope: Floats
    footprint_width: Floats
    overlap: Texts

    @staticmethod
    def of(geometry: Sequence[Any] | Objects, **columns: Any) -> Edits:
        """Each other column is a sequence, one value for all, or left to its default."""
        count = len(geometry)

        def column(name: str, default: Any, dtype: Any) -> Any:
            return np.full(count, np.asarray(columns.get(name, default), dtype), dtype)

        return Edits(
            id=column("id", integers(count), np.int64),
            order=column("order", None, float),
            geometry=objects(geometry),
            **{
                s.column: column(s.column, s.default, np.array([*s.options]).dtype)
                for s in SETTINGS
            },
        )

    def whose_target(self, test: Callable[[Target], bool]) -> Bools:
        return np.isin(self.target, np.array([n for n, t in TARGETS.items() if test(t)], str))

    def faults(self, *, has_surface: bool) -> dict[int, str]:
        """Why each edit that makes no sense does not, by id."""
        checks = {
            tr("The target “{target}” needs a height. Give it one, as HEIGHT or in ts_height."): (
                np.isnan(self.height) & self.whose_target(lambda target: target.needs_height)
            ),
            tr("The target “{target}” needs a raster to copy. Choose one as the SURFACE."): (
                self.whose_target(lambda target: target.needs_surface and not has_surface)
            ),
        }
        return {
            int(self.id[row]): message.format(target=self.target[row])
            for message, fails in checks.items()
            for row in np.flatnonzero(fails)
        }
