"""Terrain Smith: fractal DEMs and exact terrain edits for QGIS."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin.language import install_language

    install_language()  # labels are translated as their modules are imported

    from .plugin.terrain_smith import TerrainSmith

    return TerrainSmith(iface)
