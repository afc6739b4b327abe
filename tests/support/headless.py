"""QGIS with Processing and the plugin, for a script that has no screen."""

import terrain_smith
from qgis.core import QgsApplication

_alive = []


def start_qgis():
    from processing.core.Processing import Processing

    _alive.append(QgsApplication([], False))
    QgsApplication.initQgis()
    Processing.initialize()
    _alive.append(terrain_smith.classFactory(None))
    _alive[-1].initProcessing()
