"""The widgets that set one setting each, and small parts that the panels share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
)

from ...processing_algorithms.engine.setting import Setting
from ...processing_algorithms.engine.translation import tr

_LEAST_STEP = 0.01


def rounded(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return min((power * step for step in (1, 2, 5, 10)), key=lambda v: abs(math.log(v / value)))


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


class Rows:
    """A form whose rows can be hidden without leaving gaps, which Qt 5 cannot do."""

    def __init__(self, widget: QWidget, margin: int = 0) -> None:
        self._grid = QGridLayout(widget)
        self._grid.setContentsMargins(margin, margin, margin, margin)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        self._labels: dict[QWidget, QLabel] = {}

    def add(self, widget: QWidget, label: str = "", *, stretch: int = 0) -> None:
        line = self._grid.rowCount()
        self._grid.setRowStretch(line, stretch)
        if label:
            self._labels[widget] = QLabel(label)
            self._labels[widget].setBuddy(widget)
            self._grid.addWidget(self._labels[widget], line, 0)
            self._grid.addWidget(widget, line, 1)
        else:
            self._grid.addWidget(widget, line, 0, 1, 2)

    def rename(self, widget: QWidget, label: str) -> None:
        self._labels[widget].setText(label)

    def show(self, widget: QWidget, is_shown: bool) -> None:
        for part in (widget, self._labels.get(widget, widget)):
            part.setVisible(is_shown)


def tool_button(
    icon: str, tip: str, action: Callable[[], object] | None = None, *, text: str = ""
) -> QToolButton:
    """With one of QGIS's own icons. One with text is as wide as it can be."""
    button = QToolButton(toolTip=tip, accessibleName=text or tip, autoRaise=not text, text=text)
    button.setIcon(QgsApplication.getThemeIcon(f"/{icon}.svg"))
    if text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    if action:
        button.clicked.connect(lambda: action())
    return button


def note() -> QLabel:
    """Shows text as text, whoever wrote it."""
    label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def narrowable(box: QComboBox) -> Any:
    """A long item must not widen the dock."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


class Choice(QComboBox):
    edited = pyqtSignal(object)  # not when the value is only being shown

    def __init__(self, setting: Setting) -> None:
        super().__init__(toolTip=setting.help, objectName=setting.name, maxVisibleItems=20)
        for option, label in setting.options.items():
            self.addItem(label, option)
        narrowable(self).show_value(setting.default)
        self.currentIndexChanged.connect(lambda: self.edited.emit(self.value()))

    def value(self) -> Any:
        return self.currentData()

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self.findData(value))


class Amount(QWidget):
    """A slider over the usual values, and a box for any."""

    edited = pyqtSignal(object)  # not when the value is only being shown

    def __init__(self, setting: Setting, low: float = 0, high: float = 1) -> None:
        super().__init__(toolTip=setting.help, objectName=setting.name)
        self.slider = QSlider(Qt.Orientation.Horizontal, accessibleName=setting.label)
        self.box = QDoubleSpinBox(keyboardTracking=False, decimals=2, accessibleName=setting.label)
        self.box.setRange(setting.minimum, setting.maximum)
        self._may_be_blank = bool(setting.serves) and setting.default is None
        if self._may_be_blank:  # one step below the least value
            self.box.setMinimum(setting.minimum - _LEAST_STEP)
            self.box.setSpecialValueText(tr("None"))
        self.box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("-8888.88 ftUS") + 16)
        self.setFocusProxy(self.box)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.slider)
        layout.addWidget(self.box)
        self.set_span(low, high)
        self.set_unit(setting.symbol)
        self.show_value(setting.default)
        self.slider.valueChanged.connect(lambda steps: self.box.setValue(steps * self._step))
        self.box.valueChanged.connect(self._pass_on)
        # While it has the focus, the box would take Ctrl+Z for its own text.
        self.box.lineEdit().returnPressed.connect(self.slider.setFocus)

    def value(self) -> Any:
        is_blank = self._may_be_blank and self.box.value() == self.box.minimum()
        return None if is_blank else self.box.value()

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self.box):
            self.box.setValue(
                self.box.minimum() if value is None and self._may_be_blank else value or 0
            )
        self._move_slider()

    def set_span(self, low: float, high: float) -> None:
        if self.slider.isSliderDown():
            return
        self._step = max(rounded((high - low) / 200), _LEAST_STEP)
        self.box.setSingleStep(self._step)
        with QSignalBlocker(self.slider):
            self.slider.setRange(
                round(low / self._step) - self._may_be_blank, round(high / self._step)
            )
        self._move_slider()

    def set_unit(self, symbol: str) -> None:
        self.box.setSuffix(f" {symbol}" if symbol not in ("", "°") else symbol)

    def _move_slider(self) -> None:
        with QSignalBlocker(self.slider):
            steps = -1 if (value := self.value()) is None else value / self._step
            self.slider.setValue(round(min(max(steps, -1e9), 1e9)))

    def _pass_on(self) -> None:
        self._move_slider()
        self.edited.emit(self.value())
