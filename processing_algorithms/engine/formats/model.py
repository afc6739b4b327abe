"""A surface on the map, ready to be written."""

from __future__ import annotations

from typing import Any, NamedTuple, TextIO

from numpy.typing import NDArray

from ..mesh.faces import Faces
from ..units import Unit
from ..work import Work

_ROWS_AT_ONCE = 1 << 15


class Model(NamedTuple):
    faces: Faces  # east, north and up, all in one unit; anticlockwise from above
    name: str
    unit: Unit
    wkt: str
    epsg: str


def write_rows(file: TextIO, template: str, rows: NDArray[Any], work: Work) -> None:
    """The template has a % field for each column."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        work.check()
        some = rows[start : start + _ROWS_AT_ONCE]
        file.write(template * len(some) % tuple(some.ravel().tolist()))
        work.report(start / len(rows))
