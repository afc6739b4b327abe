"""The files that ship with the plugin."""

from pathlib import Path

from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QIcon

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "resources" / "models"


def icon_path(name: str) -> str:
    return str(ROOT / "resources" / "icons" / f"{name}.svg")


def icon(name: str) -> QIcon:
    return QIcon(icon_path(name))


def manual_url(page: str) -> str:
    return str(QUrl.fromLocalFile(str(ROOT / "docs" / f"{page}.md")).toString())
