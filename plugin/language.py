"""The user's language."""

from functools import partial
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

from ..processing_algorithms.engine.translation import translate_with

_TRANSLATIONS = Path(__file__).parents[1] / "resources" / "i18n"
_translator = QTranslator()


def install_language() -> None:
    if _translator.load(QLocale(QgsApplication.locale()), "terrain_smith", "_", str(_TRANSLATIONS)):
        QCoreApplication.installTranslator(_translator)
    # This is the context under which pylupdate files a free function named tr.
    translate_with(partial(QCoreApplication.translate, "@default"))
