"""The sun and its shadows."""

from __future__ import annotations

import math
from typing import Any

from qgis._3d import QgsDirectionalLightSettings, QgsFlatTerrainSettings, QgsPhongMaterialSettings
from qgis.core import QgsProject, QgsReadWriteContext, QgsVector3D
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument


def toward_sun(direction: float, height: float) -> tuple[float, float, float]:
    """East, north and up, from degrees."""
    direction, height = math.radians(direction), math.radians(height)
    level = math.cos(height)
    return level * math.sin(direction), level * math.cos(direction), math.sin(height)


def set_sun(settings: Any, sun: tuple[float, float, float]) -> None:
    material = QgsPhongMaterialSettings()
    material.setAmbient(QColor(8, 10, 14))  # QGIS adds this to every colour, which washes them out
    material.setSpecular(QColor(0, 0, 0))
    settings.setTerrainShadingMaterial(material)
    settings.setTerrainShadingEnabled(True)
    # Level ground is about as bright under any sun, short of burning out the slopes that face it.
    sunlight = _light(sun, QColor(255, 244, 224), min(0.255 / sun[2], 0.47))
    skylight = _light((-0.3 * sun[0], -0.3 * sun[1], 1), QColor(205, 222, 255), 0.2)
    settings.setLightSources([sunlight, skylight])


def _light(source: tuple[float, float, float], colour: QColor, intensity: float) -> Any:
    light = QgsDirectionalLightSettings()
    light.setDirection(QgsVector3D(*(-part for part in source)))
    light.setColor(colour)
    light.setIntensity(intensity)
    return light


def set_shadows(settings: Any, *, is_on: bool, distance: float) -> None:
    """They have no setter, so this goes through XML, which drops layers not in the project.

    The terrain is left flat. Otherwise setting the same one again would be taken for no change.
    """
    settings.setTerrainSettings(QgsFlatTerrainSettings())
    document, context, origin = QDomDocument(), QgsReadWriteContext(), settings.origin()
    element = settings.writeXml(document, context)
    shadows = element.firstChildElement("shadow-rendering")
    for name, value in {
        "shadow-rendering-enabled": int(is_on),
        "selected-directional-light": 0,
        "max-shadow-rendering-distance": round(distance),
        "shadow-map-resolution": 4096,
        "shadow-bias": 0.002,
    }.items():
        shadows.setAttribute(name, str(value))
    for axis in "xyz":  # they are written rounded
        element.firstChildElement("origin").setAttribute(axis, repr(getattr(origin, axis)()))
    element.firstChildElement("axis3d").setAttribute("mode", "Off")
    settings.readXml(element, context)
    settings.resolveReferences(QgsProject.instance())
    settings.shadowSettingsChanged.emit()
    settings.axisSettingsChanged.emit()
