"""Writing faces and 3D lines as DXF release 12, which every CAD program reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import shapely

from ..arrays import Objects
from ..units import Unit
from ..work import Work
from .model import Model, write_rows

_INSERTION_UNITS = {"ft": 2, "ftUS": 2, "mm": 4, "cm": 5, "m": 6, "km": 7}
_FACES_AT_ONCE = 1 << 18
_GREEN = 3


class Layer(NamedTuple):
    colour: int  # in AutoCAD's index
    lines: Objects


def write_dxf(model: Model, path: Path, work: Work) -> None:
    corners = "".join(f"1{n}\n%.5f\n2{n}\n%.5f\n3{n}\n%.5f\n" for n in range(4))
    with _drawing(path, {"SURFACE": _GREEN}, model.unit) as file:
        for start in range(0, len(model.faces), _FACES_AT_ONCE):
            some = model.faces.corners[[0, 1, 2, 2], start : start + _FACES_AT_ONCE]
            rows = model.faces.vertices.T[some.T].reshape(-1, 12)
            write_rows(file, f"0\n3DFACE\n8\nSURFACE\n{corners}", rows, work.quiet())
            work.report(start / len(model.faces))


def write_drawing(layers: Mapping[str, Layer], unit: Unit, path: Path, work: Work) -> None:
    with _drawing(path, {name: layer.colour for name, layer in layers.items()}, unit) as file:
        for name, layer in layers.items():
            for line in layer.lines:
                is_ring = bool(line.is_closed)
                vertices = shapely.get_coordinates(line, include_z=True)
                file.write(
                    f"0\nPOLYLINE\n8\n{name}\n66\n1\n10\n0\n20\n0\n30\n0\n70\n{8 + is_ring}\n"
                )
                template = f"0\nVERTEX\n8\n{name}\n10\n%.4f\n20\n%.4f\n30\n%.4f\n70\n32\n"
                write_rows(file, template, vertices[: len(vertices) - is_ring], work.quiet())
                file.write(f"0\nSEQEND\n8\n{name}\n")


@contextmanager
def _drawing(path: Path, colours: Mapping[str, int], unit: Unit) -> Iterator[TextIO]:
    layers = "".join(
        f"0\nLAYER\n2\n{name}\n70\n0\n62\n{colour}\n6\nCONTINUOUS\n"
        for name, colour in colours.items()
    )
    with path.open("w", encoding="ascii", newline="\r\n") as file:
        file.write(
            "0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1009\n"
            f"9\n$INSUNITS\n70\n{_INSERTION_UNITS.get(unit.symbol, 0)}\n0\nENDSEC\n"
            "0\nSECTION\n2\nTABLES\n0\nTABLE\n2\nLTYPE\n70\n1\n"
            "0\nLTYPE\n2\nCONTINUOUS\n70\n0\n3\nSolid line\n72\n65\n73\n0\n40\n0\n0\nENDTAB\n"
            f"0\nTABLE\n2\nLAYER\n70\n{len(colours)}\n{layers}0\nENDTAB\n0\nENDSEC\n"
            "0\nSECTION\n2\nENTITIES\n"
        )
        yield file
        file.write("0\nENDSEC\n0\nEOF\n")
