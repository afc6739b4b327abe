"""The plugin as QGIS sees it."""

from __future__ import annotations

from qgis.core import QgsApplication
from qgis.gui import QgisInterface

from ..processing_algorithms.provider import Provider


class TerrainSmith:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface  # None in qgis_process
        self._provider: Provider | None = None

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        from .desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self._iface)

    def unload(self) -> None:
        if desktop := vars(self).pop("desktop", None):
            desktop.remove()
        QgsApplication.processingRegistry().removeProvider(self._provider)
        self._provider = None
