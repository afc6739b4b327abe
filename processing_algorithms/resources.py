"""The files that ship with the plugin."""

from pathlib import Path

from qgis.PyQt.QtGui import QIcon

ROOT = Path(__file__).parents[1]
MODELS = ROOT / "resources" / "models"


def icon_path(name: str) -> str:
    return str(ROOT / "resources" / "icons" / f"{name}.svg")


def icon(name: str) -> QIcon:
    return QIcon(icon_path(name))
