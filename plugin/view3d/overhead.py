"""Looking down from far above for a moment, where new terrain might otherwise never load.

Until its first tile is in, QGIS takes terrain to lie from 0 to 8848, and loads nothing while that
box is out of sight.
"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsVector3D
from qgis.PyQt.QtCore import QElapsedTimer

from .terrain import SceneTerrain

_ASSUMED_TOP = 8848
_DURATION = 100  # in milliseconds, at the least


class OverheadLook:
    def __init__(self, canvas: Any) -> None:
        self._camera, self._clock = canvas.cameraController(), QElapsedTimer()
        self._pose: tuple[Any, ...] = ()  # to go back to

    @property
    def is_under_way(self) -> bool:
        return bool(self._pose)

    def begin_if_needed(self, terrain: SceneTerrain, exaggeration: float) -> None:
        top, camera = terrain.high * terrain.true_z_scale * exaggeration, self._camera
        if not self._pose and (terrain.low < 0 or top > _ASSUMED_TOP):
            self._pose = camera.lookingAtMapPoint(), camera.distance(), camera.pitch(), camera.yaw()
            middle, distance = terrain.extent.center(), 10 * terrain.size + 2 * _ASSUMED_TOP
            camera.setLookingAtMapPoint(QgsVector3D(middle.x(), middle.y(), 0), distance, 0, 0)
            self._clock.start()

    def end_if_due(self) -> None:
        if self._clock.hasExpired(_DURATION):
            self._camera.setLookingAtMapPoint(*self._pose)
            self._pose = ()
