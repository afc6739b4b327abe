"""The settings of the selected edits or, with none selected, of the next one drawn."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import Qgis, QgsVectorLayer
from qgis.gui import QgisInterface, QgsMapLayerComboBox
from qgis.PyQt.QtWidgets import QWidget

from ...processing_algorithms.engine.editing import settings
from ...processing_algorithms.engine.editing.settings import (
    HEIGHT,
    SETTINGS,
    TARGET,
    WIDTH,
    Choices,
)
from ...processing_algorithms.engine.editing.targets.registry import TARGETS, Height, Target
from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.setting import Setting
from ...processing_algorithms.engine.translation import tr
from ..live.design.consent import may_change
from ..live.design.edit import FIRST_TARGET
from ..live.design.edit_set import EditSet
from ..live.ground import ShownGround
from ..live.notices import Notices
from .controls import Amount, Choice, Rows, narrowable, rounded, tool_button
from .map_tools import HeightPicker

_SPANS = {
    "GRADE": (0, 20),
    "ASPECT": (0, 360),
    "CUT_SLOPE": (0.25, 10),
    "FILL_SLOPE": (0.25, 10),
    "MAX_GRADE": (1, 20),
    "CURVE_RADIUS": (0, 100),
    "CROSSFALL": (0, 10),
    "DITCH_DEPTH": (0, 2),
    "MAX_REACH": (0, 40),
    "BENCH_HEIGHT": (0, 10),
    "BENCH_WIDTH": (0, 10),
}
_BENCH_PARTNERS = {
    settings.BENCH_HEIGHT: settings.BENCH_WIDTH,
    settings.BENCH_WIDTH: settings.BENCH_HEIGHT,
}


class EditForm(QWidget):
    def __init__(
        self, iface: QgisInterface, edit_set: EditSet, ground: ShownGround, notices: Notices
    ) -> None:
        super().__init__()
        self._edit_set, self._ground, self._notices = edit_set, ground, notices
        self._dragged: list[QgsVectorLayer] = []
        self._dimension = 2
        self._chosen: set[Setting] = set()  # by the user; other widths follow the map's scale
        self._scale, self._cell = 10.0, 1.0  # a handy length on this DEM, and its cell size
        self._rows = Rows(self)
        self._choices = {s: Choice(s) for s in SETTINGS if s.options}
        self._amounts = {s: Amount(s, *_SPANS.get(s.name, ())) for s in SETTINGS if not s.options}
        self._controls: dict[Setting, Choice | Amount] = {**self._choices, **self._amounts}
        self._surface = narrowable(QgsMapLayerComboBox(allowEmptyLayer=True, objectName="SURFACE"))
        self._surface.setFilters(Qgis.LayerFilter.RasterLayer)
        self._surface.setLayer(None)
        self._surface.activated.connect(self._choose_surface)
        for setting in SETTINGS:
            self._rows.add(self._controls[setting], setting.label)
            self._controls[setting].edited.connect(partial(self._apply, setting))
            if setting is TARGET:
                self._rows.add(self._surface, tr("Surface"))
        for amount in self._amounts.values():
            amount.slider.sliderPressed.connect(self._begin_drag)
            amount.slider.sliderReleased.connect(self._end_drag)

        pick = tool_button("mIconColorPicker", tr("Level at a height picked from the map"))
        pick.setObjectName("pickHeightButton")
        self._amounts[HEIGHT].layout().insertWidget(1, pick)
        self.picker = HeightPicker(iface, notices, pick, ground.level_at)
        self.picker.picked.connect(
            lambda height: self._write({TARGET: TARGET.default, HEIGHT: height})
        )
        self._edit_set.selection_changed.connect(self._show_selection)
        self._edit_set.changed.connect(lambda _: self._show_selection())
        self.reset()

    def values_for(self, dimension: int) -> dict[str, Any]:
        """For a new edit, by field name."""
        shown, is_polygon = self._shown_values(), dimension == 2
        shown |= _cleared(shown, dimension)
        values = {setting.field_name: value for setting, value in shown.items()}
        if is_polygon:
            del values[settings.FOOTPRINT_WIDTH.field_name]
        if WIDTH not in self._chosen and _needs_no_blend(
            TARGETS[values[TARGET.field_name]], is_polygon
        ):
            values[WIDTH.field_name] = 0.0
        return values

    def expect(self, dimension: int) -> None:
        self._dimension = dimension
        self._arrange()

    def fit_dem(self) -> None:
        """Takes the DEM's units, and widths that can be seen on it."""
        self._surface.setLayer(self._ground.surface)
        try:
            summary = self._ground.summary()
        except TerrainError:
            return  # the user is told when they try to use it
        for setting, amount in self._amounts.items():
            if setting.unit in summary.units._fields:
                amount.set_unit(getattr(summary.units, setting.unit).symbol)
        self._scale, self._cell = max(rounded(self._ground.visible_width()), 0.01), summary.cell
        for setting, share in ((settings.WIDTH, 1), (settings.FOOTPRINT_WIDTH, 0.5)):
            amount = self._amounts[setting]
            amount.set_span(0, 8 * self._scale * share)
            if setting not in self._chosen and not self._edit_set.selected():
                amount.show_value(self._scale * share)
        self._arrange()

    def reset(self) -> None:
        self._chosen.clear()
        for setting, control in self._controls.items():
            control.show_value(FIRST_TARGET if setting is TARGET else setting.default)
        self.expect(2)

    def _show_selection(self) -> None:
        keys = self._edit_set.selected()
        if keys:
            edit = self._edit_set.edits[keys[0]]
            cells = (
                0
                if _needs_no_blend(TARGETS[edit.value(TARGET)], edit.dimension == 2)
                else settings.DEFAULT_WIDTH_IN_CELLS
            )
            unset = {WIDTH: cells * self._cell}
            for setting, control in self._controls.items():
                value = edit.value(setting)
                if (
                    value is not None
                    or setting is not settings.FOOTPRINT_WIDTH
                    or edit.dimension < 2
                ):
                    control.show_value(unset.get(setting) if value is None else value)
        self._arrange()

    def _arrange(self) -> None:
        """Shows only the settings that apply."""
        edits = [self._edit_set.edits[key] for key in self._edit_set.selected()]
        dimension = min((edit.dimension for edit in edits), default=self._dimension)
        value = self._shown_values()
        target, height = TARGETS[value[TARGET]], value[HEIGHT]
        for setting, control in self._controls.items():
            self._rows.show(control, setting.applies(Choices.of(value, dimension)))
        self._rows.show(self._surface, target.needs_surface)
        is_absolute = target.height in (Height.LEVEL, Height.RELIEF)
        self._rows.rename(self._amounts[HEIGHT], HEIGHT.label if is_absolute else tr("Raise by"))
        reach = self._scale * (10 if target.height is Height.RELIEF else 1)
        middle = height if is_absolute or abs(height) >= reach else 0
        self._amounts[HEIGHT].set_span(middle - reach, middle + reach)

    def _shown_values(self) -> dict[Setting, Any]:
        return {setting: control.value() for setting, control in self._controls.items()}

    def _apply(self, setting: Setting, value: Any) -> None:
        self._chosen.add(setting)
        values = {setting: value}
        if other := _BENCH_PARTNERS.get(setting):  # a bench needs both
            values[other] = (self._controls[other].value() or value) if value else None
        self._write(values, adapts=setting is TARGET)

    def _write(self, values: dict[Setting, Any], *, adapts: bool = False) -> None:
        """A new target may bring the other settings that suit it."""
        changes = {}
        for key in self._edit_set.selected():
            suiting = self._suiting(TARGETS[values[TARGET]], key) if adapts else {}
            edit, own = self._edit_set.edits[key], values | suiting
            own |= _cleared({s: edit.value(s) for s in SETTINGS} | own, edit.dimension)
            changes[key] = {setting.field_name: value for setting, value in own.items()}
        if adapts and not changes:
            values = values | self._suiting(TARGETS[values[TARGET]], None)
        for setting, value in values.items():
            self._controls[setting].show_value(value)
        with self._notices.reporting():
            if not all(map(may_change, self._edit_set.layers_of(changes))):
                for amount in self._amounts.values():  # the question takes the mouse's release
                    amount.slider.setSliderDown(False)
            self._edit_set.change(changes, tr("Change edit"))
            if changes:
                return  # the edit set has had the form shown again
        self._show_selection()

    def _suiting(self, target: Target, key: int | None) -> dict[Setting, Any]:
        edit = None if key is None else self._edit_set.edits[key]
        values = {HEIGHT: self._first_height(target, key)}
        if edit is not None and _needs_no_blend(target, edit.dimension == 2):
            values[WIDTH] = 0.0
        elif (
            edit is not None and not edit.value(WIDTH) and TARGETS[edit.value(TARGET)].meets_ground
        ):
            values[WIDTH] = self._scale
        return values

    def _first_height(self, target: Target, key: int | None) -> float:
        """A height means something else to each target, so each starts with one that suits."""
        if target.height is not Height.LEVEL:
            firsts = {Height.OFFSET: rounded(self._scale / 5), Height.RELIEF: 3 * self._scale}
            return firsts.get(target.height, 0.0)
        session, canvas = self._ground.session, self.picker.canvas
        if key is None:
            place = canvas.center(), canvas.mapSettings().destinationCrs()
        elif session and session.figures and session.figures.level is not None:
            return round(session.figures.level, 2)
        else:
            edit = self._edit_set.edits[key]
            place = (
                edit.feature.geometry().pointOnSurface().boundingBox().center(),
                edit.layer.crs(),
            )
        level = self._ground.level_at(*place)
        if level is None and session and session.latest:  # side slopes from 0 would dig a crater
            level = sum(session.latest.height_range) / 2 * self._ground.summary().units.sign
        return round(level or 0.0, 2)

    def _begin_drag(self) -> None:
        with self._notices.reporting():
            layers = self._edit_set.layers_of(self._edit_set.selected())
            if all(map(may_change, layers)):  # otherwise its first move asks
                self._edit_set.begin(tr("Change edit"), layers)
                self._dragged = layers

    def _end_drag(self) -> None:
        layers, self._dragged = self._dragged, []
        self._edit_set.end(layers)
        self._arrange()

    def _choose_surface(self) -> None:
        layer = self._surface.currentLayer()
        self._ground.choose(surface=layer.id() if layer else "")


def _cleared(values: dict[Setting, Any], dimension: int) -> dict[Setting, None]:
    """Those that would be a fault if they stayed set."""
    choices = Choices.of(values, dimension)
    return {
        setting: None
        for setting, value in values.items()
        if setting.serves and value != setting.default and not setting.applies(choices)
    }


def _needs_no_blend(target: Target, is_polygon: bool) -> bool:
    return target.meets_ground and is_polygon
