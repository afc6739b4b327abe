"""The settings of the 3D view."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.setting import Setting
from ...processing_algorithms.engine.translation import tr

VIEW_NAME = "Terrain Smith 3D"

EXAGGERATION = Setting(
    "EXAGGERATION",
    tr("Exaggeration"),
    tr("Stretches heights."),
    1.0,
    minimum=0.1,
    maximum=100,
    unit="×",
)
SCREEN_ERROR = Setting(
    "SCREEN_ERROR",
    tr("Screen error"),
    tr("Lower loads finer tiles, and more of them."),
    2.0,
    minimum=0.5,
    maximum=16,
    unit="px",
)
TEXTURE = Setting(
    "TEXTURE",
    tr("Texture"),
    tr("What is draped over the ground."),
    "relief",
    {"relief": tr("Height and slope colours"), "map": tr("The map’s layers")},
)
SUN_DIRECTION = Setting(
    "SUN_DIRECTION",
    tr("Sun from"),
    tr("Its compass direction."),
    285.0,
    minimum=0,
    maximum=360,
    unit="°",
)
SUN_HEIGHT = Setting(
    "SUN_HEIGHT", tr("Sun height"), tr("Above the horizon."), 32.0, minimum=2, maximum=90, unit="°"
)
FOG = Setting(
    "FOG", tr("Fog"), tr("Haze that grows with distance."), 15.0, minimum=0, maximum=100, unit="%"
)
FLYING_HEIGHT = Setting(
    "FLYING_HEIGHT",
    tr("Fly at"),
    tr("Above the ground."),
    50.0,
    minimum=1,
    maximum=100_000,
    unit="m",
)
LOOK = (TEXTURE, EXAGGERATION, SCREEN_ERROR, SUN_DIRECTION, SUN_HEIGHT, FOG, FLYING_HEIGHT)
SWITCHES = {
    "SHADOWS": (tr("Shadows"), False),
    "SKY": (tr("Sky"), True),
    "TILES": (tr("Quadtree tiles"), False),
}


def look_of(stored: Mapping[str, Any]) -> dict[str, Any]:
    """With the default for whatever is missing or damaged."""
    look: dict[str, Any] = {name: bool(stored.get(name, on)) for name, (_, on) in SWITCHES.items()}
    for setting in LOOK:
        look[setting.name] = setting.default
        with suppress(TerrainError):
            look[setting.name] = setting.resolve(stored.get(setting.name))
    return look
