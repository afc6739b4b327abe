"""Giving loaded terrain tiles new heights in place, through Qt3D objects that are private to QGIS.

Everything is checked before anything is written. Whatever is not as expected raises
`CannotPatchError`, and the caller rebuilds the terrain through the public interface instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsRectangle
from qgis.PyQt.QtCore import Q_ARG, QByteArray, QMetaObject, QObject, Qt
from qgis.PyQt.QtGui import QVector3D

from ...processing_algorithms.engine.arrays import Floats

TILE_CLASS, PLACE_CLASS = "QgsTerrainTileEntity", "QgsGeoTransform"
BUFFER_CLASS = "::QBuffer"  # of Qt3DRender in Qt 5, and of Qt3DCore in Qt 6
_FIRST_RANGE = "terrain_smith_range"
# QGIS culls a tile by the heights it was loaded with. They may grow by this part of its width.
_LEEWAY = 0.4


class CannotPatchError(Exception):
    pass


@dataclass
class Tile:
    entity: QObject
    buffer: QObject
    vertices: Floats  # (n + 2, n + 2, 8) of xyz, uv and normal; the outer ring is the skirt
    box: QgsRectangle

    @property
    def heights(self) -> Floats:
        return self.vertices[1:-1, 1:-1, 2]


def loaded_tiles(scene: Any) -> list[Tile]:
    """Those out of sight too, since QGIS shows them again as they are."""
    entities = _of_class(scene, TILE_CLASS)
    if not entities:
        raise CannotPatchError
    return [_tile(entity, scene.mapSettings()) for entity in entities]


def patch(
    scene: Any, changed: Sequence[QgsRectangle], read: Callable[[QgsRectangle, int], Floats]
) -> int:
    """Returns how many tiles were given new heights."""
    terrain, tiles = scene.mapSettings().terrainSettings(), loaded_tiles(scene)
    root, samples, patched = (
        max((tile.box for tile in tiles), key=QgsRectangle.width),
        terrain.resolution(),
        [],
    )
    for tile in tiles:
        spacing = tile.box.width() / (samples - 1)
        if any(tile.box.buffered(2 * spacing).intersects(box) for box in changed):
            heights = read(
                tile.box.buffered(tile.box.width() / samples / 2).intersect(root), samples
            )
            patched.append((tile, _vertices(tile, heights * terrain.verticalScale(), spacing)))
    for tile, vertices in patched:
        _write(tile.buffer, vertices.tobytes())
    return len(patched)


def _of_class(parent: QObject, name: str) -> list[QObject]:
    return [
        child
        for child in parent.findChildren(QObject)
        if child.metaObject().className().endswith(name)
    ]


def _tile(entity: QObject, settings: Any) -> Tile:
    places, buffers = _of_class(entity, PLACE_CLASS), _of_class(entity, BUFFER_CLASS)
    if (
        not places
        or not buffers
        or buffers[0].metaObject().indexOfMethod("updateData(int,QByteArray)") < 0
    ):
        raise CannotPatchError
    side, data = settings.terrainSettings().resolution() + 2, _read(buffers[0])
    if len(data) != side * side * 8 * 4:
        raise CannotPatchError
    vertices = np.frombuffer(data, np.float32).reshape(side, side, 8)
    width = float(vertices[1, -2, 0])
    steps = np.linspace(0, width, side - 2)
    is_square_grid = np.allclose(
        [vertices[1, 1:-1, 0], vertices[-2:0:-1, 1, 1]], steps, 0, width / 1000
    )
    if not (width > 0 and is_square_grid):
        raise CannotPatchError
    if places[0].metaObject().indexOfProperty("translation") < 0:
        raise CannotPatchError
    # QGIS's bindings turn a vector of zeros into NULL.
    corner, origin = places[0].property("translation") or QVector3D(), settings.origin()
    west, south = corner.x() + origin.x(), corner.y() + origin.y()
    return Tile(
        entity, buffers[0], vertices, QgsRectangle(west, south, west + width, south + width)
    )


def _vertices(tile: Tile, heights: Floats, spacing: float) -> Floats:
    if tile.entity.property(_FIRST_RANGE) is None:
        tile.entity.setProperty(
            _FIRST_RANGE, [float(tile.heights.min()), float(tile.heights.max())]
        )
    low, high = tile.entity.property(_FIRST_RANGE)
    leeway = _LEEWAY * tile.box.width()
    if (heights < low - leeway).any() or (heights > high + leeway).any():
        raise CannotPatchError
    southward, eastward = np.gradient(heights, spacing)
    normals = np.nan_to_num(np.dstack([-eastward, southward, np.ones_like(heights)]))
    normals[np.isnan(southward + eastward)] = 0, 0, 1
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    vertices = tile.vertices.copy()
    # Skirts move with their edges. No triangle uses a vertex at nodata, so it can stay.
    heights = np.where(np.isnan(heights), tile.heights, heights)
    skirt = vertices[..., 2] - np.pad(tile.heights, 1, "edge")
    vertices[..., 2] = np.pad(heights, 1, "edge") + skirt
    vertices[..., 5:] = np.pad(normals, ((1, 1), (1, 1), (0, 0)), "edge")
    return vertices


def _read(buffer: Any) -> bytes:
    """An empty update is answered with the whole buffer."""
    answers: list[bytes] = []

    def keep(data: QByteArray) -> None:
        answers.append(data.data())

    try:
        buffer.dataChanged.connect(keep)
    except (AttributeError, TypeError):
        raise CannotPatchError from None
    _write(buffer, b"")
    buffer.dataChanged.disconnect(keep)
    return b"".join(answers)


def _write(buffer: QObject, data: bytes) -> None:
    arguments = Q_ARG(int, 0), Q_ARG(QByteArray, QByteArray(data))
    QMetaObject.invokeMethod(buffer, "updateData", Qt.ConnectionType.DirectConnection, *arguments)
