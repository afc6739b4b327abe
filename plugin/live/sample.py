"""The tutorial's project."""

import shutil

from qgis.core import QgsProject
from qgis.gui import QgisInterface

from ...processing_algorithms.resources import ROOT
from .storage.folders import profile_folder


def open_sample(iface: QgisInterface) -> None:
    """As an unsaved project of copies, since the plugin's folder is replaced at each update."""
    if not iface.newProject(True):
        return
    folder = profile_folder("files")
    folder.mkdir(parents=True, exist_ok=True)
    for path in (ROOT / "resources" / "sample").iterdir():
        if not (folder / path.name).exists():
            shutil.copyfile(path, folder / path.name)
    QgsProject.instance().read(str(folder / "tutorial.qgs"))
    QgsProject.instance().setFileName(None)  # Save asks for a name only if it is null
    iface.zoomFull()
