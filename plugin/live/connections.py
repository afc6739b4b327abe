"""Connections to objects that outlive us, kept so that they can all be undone."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from qgis.PyQt.QtCore import QObject


class Connections:
    def __init__(self) -> None:
        self._made: list[Any] = []

    def link(self, slot: Callable[..., object], *signals: Any) -> None:
        self._made += [signal.connect(slot) for signal in signals]

    def undo(self) -> None:
        """Safe even if a sender has been deleted."""
        for connection in self._made:
            with suppress(TypeError):
                QObject.disconnect(connection)
        self._made = []
