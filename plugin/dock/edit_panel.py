"""The Edit tab: drawing edits, setting them, and what they come to."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qgis.core import Qgis, QgsGeometry, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ...processing_algorithms.engine.translation import tr
from ..live.design.edit_set import EditSet
from ..live.ground import ShownGround
from ..live.notices import Notices
from .controls import Rows, note, row, tool_button
from .edit_form import EditForm
from .edit_list import EditList
from .figures import figures_text
from .map_tools import Drawing

_SHAPES = {
    Qgis.GeometryType.Polygon: (
        "drawButton",
        "mActionCapturePolygon",
        tr("Draw"),
        tr("Draw an area: click its corners, then right-click"),
    ),
    Qgis.GeometryType.Line: (
        "drawLineButton",
        "mActionCaptureLine",
        tr("Line"),
        tr("Draw a road, a levee or a ditch: click along it, then right-click"),
    ),
    Qgis.GeometryType.Point: (
        "drawPointButton",
        "mActionCapturePoint",
        tr("Point"),
        tr("Place a pit or a mound"),
    ),
}


class EditPanel(QWidget):
    def __init__(
        self,
        iface: QgisInterface,
        edit_set: EditSet,
        ground: ShownGround,
        notices: Notices,
        layer_to_draw: Callable[[Qgis.GeometryType], QgsVectorLayer],
    ) -> None:
        super().__init__()
        self._edit_set, self._ground, self._notices = edit_set, ground, notices
        self.form, self._figures = EditForm(iface, edit_set, ground, notices), note()
        self._list = EditList(iface, edit_set, notices)
        self._figures.setObjectName("editFigures")
        self.tools = [
            self._drawing(iface, shape, partial(layer_to_draw, shape)) for shape in _SHAPES
        ]
        self._list_buttons = [
            tool_button("mActionArrowUp", tr("Apply earlier"), lambda: self._move(-1)),
            tool_button("mActionArrowDown", tr("Apply later"), lambda: self._move(1)),
            tool_button("mActionDeleteSelected", tr("Delete the selected edits"), self._delete),
        ]
        buttons = QWidget()
        column = QVBoxLayout(buttons)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for button in self._list_buttons:
            column.addWidget(button)
        column.addStretch()

        rows = Rows(self, margin=6)
        rows.add(row(*(tool.button for tool in self.tools)))
        rows.add(self.form)
        rows.add(row(self._list, buttons), stretch=1)
        rows.add(self._figures)
        ground.updated.connect(lambda _: self._show_problems())
        ground.changed.connect(self._show_problems)
        ground.inspected.connect(self._show_selected)
        edit_set.selection_changed.connect(self._show_selected)
        self._show_problems()

    def _drawing(
        self, iface: QgisInterface, shape: Qgis.GeometryType, layer: Callable[[], QgsVectorLayer]
    ) -> Drawing:
        name, icon, text, tip = _SHAPES[shape]
        button = tool_button(icon, tip, text=text)
        button.setObjectName(name)
        button.toggled.connect(lambda is_on: self._get_ready(shape) if is_on else None)
        tool = Drawing(iface, self._notices, button, layer)
        self._edit_set.layers_changed.connect(tool.stop_if_in_use)
        tool.drawn.connect(self._add)
        return tool

    def _get_ready(self, shape: Qgis.GeometryType) -> None:
        """The form is now for the edit to come, and must not change the last one."""
        self._edit_set.select([])
        self.form.fit_dem()
        self.form.expect(int(shape))

    def _add(self, layer: QgsVectorLayer, geometry: QgsGeometry) -> None:
        values = self.form.values_for(int(geometry.type()))
        with self._notices.reporting():
            self._edit_set.add(layer, geometry, values)

    def _move(self, step: int) -> None:
        with self._notices.reporting():
            self._edit_set.move(self._edit_set.selected(), step)

    def _delete(self) -> None:
        with self._notices.reporting():
            self._edit_set.delete(self._edit_set.selected())

    def _show_problems(self) -> None:
        self._list.mark(self._ground.session.problems if self._ground.session else {})
        self._show_selected()

    def _show_selected(self) -> None:
        keys, session = self._edit_set.selected(), self._ground.session
        for button in self._list_buttons:
            button.setEnabled(bool(keys))
        lines = []
        if session is not None and len(keys) == 1:
            if (figures := session.figures) and (figures.area or keys[0] not in session.problems):
                lines += figures_text(figures, session.summary.units)
            lines += filter(None, [session.problems.get(keys[0])])
        self._figures.setText("\n".join(lines))
        self._figures.setVisible(bool(lines))
