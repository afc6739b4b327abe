"""Moving the camera over the ground: walking with the keyboard, and flying along a line."""

from __future__ import annotations

import math
from typing import Any

from qgis.core import (
    QgsCoordinateTransform,
    QgsGeometry,
    QgsProject,
    QgsReferencedGeometry,
    QgsVector3D,
)
from qgis.PyQt.QtCore import QElapsedTimer, QEvent, QObject, QPoint, Qt, QTimer, pyqtSignal

from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.translation import tr
from .canvas import give_keyboard_to_picture, view_window
from .terrain import SceneTerrain

EYE_HEIGHT = 1.7  # in metres
_FRAME = 30  # in milliseconds
_LONGEST_STEP = 0.25  # in seconds, so that a slow frame is no leap
_NEAREST_TARGET = 10  # QGIS would move the camera back from a nearer one
_TURNING = 70  # degrees a second
_KEY = Qt.Key
_FORWARD = {_KEY.Key_W: 1, _KEY.Key_Up: 1, _KEY.Key_S: -1, _KEY.Key_Down: -1}
_RIGHTWARD = {_KEY.Key_D: 1, _KEY.Key_A: -1}
_CLOCKWISE = {_KEY.Key_Right: 1, _KEY.Key_Left: -1}
_KEYS = {*_FORWARD, *_RIGHTWARD, *_CLOCKWISE, _KEY.Key_Shift, _KEY.Key_Escape}


class _Roaming(QObject):
    """Lives only as long as the view's canvas."""

    ended = pyqtSignal()

    def __init__(self, canvas: Any, terrain: SceneTerrain) -> None:
        super().__init__(canvas)
        self._canvas, self.terrain = canvas, terrain
        self._ground = terrain.high
        self._clock = QElapsedTimer()
        self._timer = QTimer(self, interval=_FRAME, timeout=self._tick)

    def play(self) -> None:
        self._clock.start()
        self._timer.start()
        self.advance(0)

    def pause(self) -> None:
        self._timer.stop()

    def stop(self) -> None:
        self.pause()
        self.ended.emit()
        self.deleteLater()

    def advance(self, seconds: float) -> None:
        raise NotImplementedError

    def _tick(self) -> None:
        self.advance(min(self._clock.restart() / 1000, _LONGEST_STEP))

    def _look(self, x: float, y: float, metres_up: float, heading: float, pitch: float) -> None:
        """From above the ground, toward a compass heading. Pitch is 0 downward and 90 level."""
        if (ground := self.terrain.height_at(x, y)) is not None:  # over nodata, the last one serves
            self._ground = ground
        up = metres_up * self.terrain.metre
        z = self._ground * self._canvas.mapSettings().terrainSettings().verticalScale() + up
        ahead = max(2 * up, _NEAREST_TARGET)
        level = ahead * math.sin(math.radians(pitch))
        target = QgsVector3D(
            x + level * math.sin(math.radians(heading)),
            y + level * math.cos(math.radians(heading)),
            z - ahead * math.cos(math.radians(pitch)),
        )
        self._canvas.cameraController().setLookingAtMapPoint(target, ahead, pitch, -heading)


class Walk(_Roaming):
    """QGIS's own walk mode does not follow the ground."""

    def __init__(self, canvas: Any, terrain: SceneTerrain) -> None:
        super().__init__(canvas, terrain)
        camera = canvas.cameraController()
        self._x, self._y = camera.lookingAtMapPoint().x(), camera.lookingAtMapPoint().y()
        self._heading, self._pitch = -camera.yaw(), 87.0
        self._held: set[int] = set()
        self._mouse = QPoint()
        self._watched = [canvas]
        if (window := view_window()) is not None:
            self._watched.append(window)  # it gets the keys until the picture has the focus
            give_keyboard_to_picture(window)
        for target in self._watched:
            target.installEventFilter(self)

    def stop(self) -> None:
        for target in self._watched:
            target.removeEventFilter(self)
        super().stop()

    def advance(self, seconds: float) -> None:
        def held(keys: dict[Any, int]) -> int:
            return sum(way for key, way in keys.items() if key in self._held)

        # On a coarse DEM, a person's pace would show no movement at all.
        pace = max(5 * self.terrain.metre, 3 * self.terrain.cell) * (
            5 if _KEY.Key_Shift in self._held else 1
        )
        self._heading += held(_CLOCKWISE) * _TURNING * seconds
        sin, cos = math.sin(math.radians(self._heading)), math.cos(math.radians(self._heading))
        forward, rightward = held(_FORWARD) * pace * seconds, held(_RIGHTWARD) * pace * seconds
        box = self.terrain.extent.buffered(-self.terrain.cell)
        self._x = min(
            max(self._x + forward * sin + rightward * cos, box.xMinimum()), box.xMaximum()
        )
        self._y = min(
            max(self._y + forward * cos - rightward * sin, box.yMinimum()), box.yMaximum()
        )
        self._look(self._x, self._y, EYE_HEIGHT, self._heading, self._pitch)

    def eventFilter(self, watched: QObject, event: Any) -> bool:
        kind, kinds = event.type(), QEvent.Type
        if kind in (kinds.KeyPress, kinds.KeyRelease, kinds.ShortcutOverride):
            if event.key() not in _KEYS:
                return False
            event.accept()
            if event.key() == _KEY.Key_Escape:
                self.stop()
            elif kind != kinds.ShortcutOverride and not event.isAutoRepeat():
                (self._held.add if kind == kinds.KeyPress else self._held.discard)(event.key())
        elif watched is not self._canvas:
            return False
        elif kind in (kinds.MouseButtonPress, kinds.MouseMove):
            if kind == kinds.MouseMove and event.buttons() != Qt.MouseButton.NoButton:
                moved = event.pos() - self._mouse
                self._heading += moved.x() / 5
                self._pitch = min(max(self._pitch - moved.y() / 5, 5), 175)
            self._mouse = event.pos()
        elif kind == kinds.FocusOut:
            self._held.clear()
            return False
        else:
            return bool(kind == kinds.Wheel)
        return True


class Flight(_Roaming):
    """Along a line, looking ahead and a little down."""

    def __init__(
        self, canvas: Any, terrain: SceneTerrain, route: QgsReferencedGeometry, metres_up: float
    ) -> None:
        if not route.length() > 0:
            raise TerrainError(tr("That line has no length. Select another, or draw a route."))
        super().__init__(canvas, terrain)
        self._route, self.metres_up, self.flown = QgsGeometry(route), metres_up, 0.0
        self._route.transform(
            QgsCoordinateTransform(route.crs(), terrain.crs, QgsProject.instance())
        )

    def advance(self, seconds: float) -> None:
        length, up = self._route.length(), self.metres_up * self.terrain.metre
        self.flown = min(self.flown + max(up, length / 120) * seconds, length)
        # Steering by points behind and ahead rounds the corners.
        behind, here, ahead = (
            self._route.interpolate(min(max(self.flown + step, 0), length * (1 - 1e-9))).asPoint()
            for step in (-up, 0, 2 * up)
        )
        self._look(here.x(), here.y(), self.metres_up, behind.azimuth(ahead), 70)
        if self.flown == length:
            self.stop()
