"""Messages to the user, in QGIS's message bar."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path

from qgis.core import Qgis
from qgis.gui import QgsMessageBar

from ...processing_algorithms.engine.errors import CancelledError, TerrainError

_TIME_TO_CLICK = 20  # in seconds


class Notices:
    def __init__(self, bar: QgsMessageBar) -> None:
        self._bar = bar

    def written(self, text: str, path: Path) -> None:
        """With a link that opens a file or a folder."""
        link = f'<a href="{escape(path.as_uri())}">{escape(str(path), quote=False)}</a>'
        self._bar.pushMessage(
            "Terrain Smith",
            escape(text).format(path=link),
            Qgis.MessageLevel.Success,
            _TIME_TO_CLICK,
        )

    def warning(self, text: str) -> None:
        self._push(text, Qgis.MessageLevel.Warning)

    def error(self, text: str) -> None:
        self._push(text, Qgis.MessageLevel.Critical)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Shows errors in place of raising them. What the user has called off needs no word."""
        try:
            with suppress(CancelledError):
                yield
        except (TerrainError, OSError) as error:
            self.error(str(error))

    def _push(self, text: str, level: Qgis.MessageLevel) -> None:
        self._bar.pushMessage("Terrain Smith", escape(text, quote=False), level)
