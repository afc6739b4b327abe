"""Edits as the user asks for them: a shape on the map and a value for each setting."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, Objects, Table, Texts, objects
from ..translation import tr
from .settings import SETTINGS, TARGETS_NEEDING_HEIGHT


@dataclass
class Edits(Table):
    """One row for each edit. A number that is not set is NaN."""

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

    @staticmethod
    def of(geometry: Sequence[Any] | Objects, **columns: Any) -> Edits:
        """Each other column is a sequence, one value for all, or left to its default."""
        count = len(geometry)

        def column(name: str, default: Any, dtype: Any) -> Any:
            return np.full(count, np.asarray(columns.get(name, default), dtype), dtype)

        return Edits(
            id=column("id", np.arange(count), np.int64),
            order=column("order", None, float),
            geometry=objects(geometry),
            **{
                s.column: column(s.column, s.default, "U14" if s.options else float)
                for s in SETTINGS
            },
        )

    def sequence(self) -> Ints:
        """The rows in the order in which they apply."""
        # QGIS numbers features that are not yet saved -1, -2, and so on.
        return np.lexsort((np.abs(self.id), self.id < 0, self.order))

    def faults(self, *, has_surface: bool) -> dict[int, str]:
        """Why each edit that makes no sense does not, by id."""
        checks = {
            tr("The target “{target}” needs a height. Give it one, as HEIGHT or in ts_height."): (
                np.isnan(self.height) & np.isin(self.target, TARGETS_NEEDING_HEIGHT)
            ),
            tr("The target “{target}” needs a raster to copy. Choose one as the SURFACE."): (
                (self.target == "surface") & (not has_surface)
            ),
        }
        return {
            int(self.id[row]): message.format(target=self.target[row])
            for message, fails in checks.items()
            for row in np.flatnonzero(fails)
        }
