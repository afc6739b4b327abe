"""Reading a surface from a LandXML file, as a stream."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem
from qgis.PyQt.QtCore import QFile, QIODevice, QXmlStreamReader

from ..engine.errors import TerrainError
from ..engine.formats.landxml import LINEAR_UNITS
from ..engine.jobs.build import check_points
from ..engine.limits import MAX_COORDINATE
from ..engine.mesh.faces import Faces
from ..engine.mesh.survey import fanned
from ..engine.translation import some_of, tr
from ..engine.units import UNKNOWN, Unit
from ..engine.work import Work

_UNITS = {name.lower(): unit for name, unit in LINEAR_UNITS.items()}
_ELEMENTS_BETWEEN_CHECKS = 20_000


@dataclass
class LandXml:
    length_unit: Unit = UNKNOWN
    height_unit: Unit = UNKNOWN
    crs: QgsCoordinateReferenceSystem = field(default_factory=QgsCoordinateReferenceSystem)
    names: list[str] = field(default_factory=list)  # of all its surfaces
    # Of the one that is wanted: each point's place by its id, and its north, east and height.
    places: dict[str, int] = field(default_factory=dict)
    points: array[float] = field(default_factory=lambda: array("d"))
    corners: array[int] = field(default_factory=lambda: array("q"))  # four for each visible face

    def faces(self) -> Faces:
        north, east, up = np.frombuffer(self.points).reshape(-1, 3).T
        return fanned(
            np.array([east, north, up]), np.frombuffer(self.corners, np.int64).reshape(-1, 4).T
        )


def read_landxml(path: str, surface: str, work: Work) -> LandXml:
    """The surface of that name or, if none is given, the only one."""
    file, name = QFile(path), Path(path).name
    if not file.open(QIODevice.OpenModeFlag.ReadOnly):
        raise TerrainError(
            tr("“{name}” cannot be read:").format(name=name) + f" {file.errorString()}"
        )
    reader = _Reader(file, surface)
    try:
        reader.read(work)
    finally:
        file.close()
    found = reader.found
    if reader.hasError():
        text = tr("“{name}” cannot be read as LandXML. At line {line}: {reason}")
        raise TerrainError(
            text.format(name=name, line=reader.lineNumber(), reason=reader.errorString())
        )
    matches = sum(map(reader.is_wanted, found.names))
    if not found.names:
        text = tr("“{name}” holds no surface.")
    elif matches != 1:
        text = tr("Set SURFACE_NAME to the name of just one of the surfaces of “{name}”: {names}.")
    elif not found.corners:
        text = tr("That surface of “{name}” has no visible faces. Export it with points and faces.")
    elif not (np.abs(np.frombuffer(found.points)) < MAX_COORDINATE).all():
        text = tr("A point of “{name}” has coordinates that are not finite numbers.")
    else:
        return found
    raise TerrainError(
        text.format(name=name, names=some_of([f"“{each}”" for each in found.names], 30))
    )


class _Reader(QXmlStreamReader):
    def __init__(self, file: QFile, surface: str) -> None:
        super().__init__(file)
        self.setNamespaceProcessing(False)  # some writers use prefixes that they never declare
        self.found, self._surface = LandXml(), surface.strip().casefold()

    def is_wanted(self, name: str) -> bool:
        return self._surface in ("", name.strip().casefold())

    def read(self, work: Work) -> None:
        handlers: dict[str, Callable[[], None]] = {
            "P": self._point,
            "F": self._face,
            "Metric": self._units,
            "Imperial": self._units,
            "CoordinateSystem": self._crs,
            "Surface": self._begin_surface,
            # They can hold elements of the same names.
            "SourceData": self.skipCurrentElement,
            "Watersheds": self.skipCurrentElement,
        }
        count, start = 0, QXmlStreamReader.TokenType.StartElement
        while not self.atEnd():
            if self.readNext() == start and (handle := handlers.get(self.name())):
                handle()
            if not (count := count + 1) % _ELEMENTS_BETWEEN_CHECKS:
                work.check()
                work.report(self.device().pos() / self.device().size())
                check_points(len(self.found.places))

    def _value(self, name: str) -> str:
        return str(self.attributes().value(name)).strip()

    def _begin_surface(self) -> None:
        names = self.found.names
        names.append(self._value("name"))
        if not self.is_wanted(names[-1]) or sum(map(self.is_wanted, names)) > 1:
            self.skipCurrentElement()

    def _point(self) -> None:
        places, id_ = self.found.places, self._value("id").lstrip("0")
        try:
            north, east, up = map(float, self.readElementText().split())
        except ValueError:
            if not self.hasError():
                self.raiseError(tr("A point needs a northing, an easting and a height."))
            return
        if id_ in places:
            self.raiseError(tr("Two points have the id {id}.").format(id=id_))
        places[id_] = len(places)
        self.found.points.extend((north, east, up))

    def _face(self) -> None:
        is_hidden, places = self._value("i") in ("1", "true"), self.found.places
        ids = self.readElementText().split()
        if is_hidden or self.hasError():
            return
        corners = [places.get(id_.lstrip("0"), -1) for id_ in ids]
        if len(corners) not in (3, 4) or -1 in corners:
            self.raiseError(tr("A face needs three or four points that the surface has."))
        else:
            self.found.corners.extend((*corners[:3], corners[-1]))

    def _units(self) -> None:
        lengths = self._value("linearUnit")
        units = [
            _UNITS.get(each.lower().replace("feet", "foot"))
            for each in (lengths, self._value("elevationUnit") or lengths)
        ]
        if units[0] is None or units[1] is None:
            self.raiseError(
                tr("Its unit is not one of: {units}.").format(units=", ".join(LINEAR_UNITS))
            )
        else:
            self.found.length_unit, self.found.height_unit = units[0], units[1]

    def _crs(self) -> None:
        code = self._value("epsgCode").upper().removeprefix("EPSG:")
        crs = QgsCoordinateReferenceSystem(f"EPSG:{code}" if code.isdigit() else "")
        if not crs.isValid():
            crs = QgsCoordinateReferenceSystem.fromWkt(self._value("ogcWktCode"))
        self.found.crs = crs if crs.isValid() else self.found.crs
