"""The layers whose features are the edits: one for each of areas, lines and points, at most."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProject,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ....processing_algorithms.engine.editing.settings import (
    HEIGHT,
    ORDER,
    SWITCH_FIELD,
    TARGET,
    parse_switch,
)
from ....processing_algorithms.engine.errors import TerrainError
from ....processing_algorithms.engine.setting import Setting
from ....processing_algorithms.engine.translation import tr
from ....processing_algorithms.layers.fields import field_index, plain_name
from ..connections import Connections
from .edit_layers import FIRST_TARGET, OWN_PROPERTY, edit_fields

_SLOTS = 4


def key_of(layer: QgsVectorLayer, feature_id: int) -> int:
    """An id that is unique among the layers, and sorts like a feature's own, saved or not."""
    slot = int(layer.geometryType()) % _SLOTS
    return feature_id * _SLOTS + (slot if feature_id >= 0 else -slot)


def by_age(id_: int) -> tuple[bool, int]:
    """Sorts features that are not yet saved, which QGIS numbers -1, -2 and so on, last."""
    return id_ < 0, abs(id_)


@dataclass(frozen=True)
class Edit:
    """A feature as it was when last seen. Its layer is not to be touched from other threads."""

    layer: QgsVectorLayer
    feature: QgsFeature

    @cached_property
    def _attributes(self) -> dict[str, Any]:
        names = map(plain_name, self.feature.fields().names())
        return dict(zip(names, self.feature.attributes(), strict=False))

    def raw(self, field: str) -> Any:
        value = self._attributes.get(field)
        return None if QgsVariantUtils.isNull(value) else value

    def value(self, setting: Setting) -> Any:
        """As it applies. An unreadable value, which is reported elsewhere, gives the default."""
        with suppress(TerrainError):
            if (value := setting.parse(self.raw(setting.field_name))) is not None:
                return value
        defaults = defaults_of(self.feature) if setting is TARGET else {}
        return defaults.get(setting.name, setting.default)

    @property
    def is_polygon(self) -> bool:
        return bool(self.feature.geometry().type() == Qgis.GeometryType.Polygon)

    @property
    def is_on(self) -> bool:
        with suppress(TerrainError):
            return parse_switch(self.raw(SWITCH_FIELD))
        return True


def defaults_of(source: QgsFeature | QgsVectorLayer) -> dict[str, Any]:
    """A plain layer of shapes would otherwise be all faults, for want of a height."""
    has_settings = any(field_index(source.fields(), s.field_name) >= 0 for s in (TARGET, HEIGHT))
    return {} if has_settings else {TARGET.name: FIRST_TARGET}


class EditSet(QObject):
    """Follows every change to the layers, however it is made, and makes the dock's own."""

    changed = pyqtSignal(object)  # by key, each edit that differs, or None if it is gone
    selection_changed = pyqtSignal()
    layers_changed = pyqtSignal()
    saved = pyqtSignal()
    step_begun = pyqtSignal(object)  # the layer, if the undo step is in only one

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.layers: list[QgsVectorLayer] = []
        self.edits: dict[int, Edit] = {}
        self._opened: set[str] = set()  # the layers that we put in edit mode
        self._touched: dict[QgsVectorLayer, set[int] | None] = {}  # None for all
        self._connections = Connections()
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self.catch_up)

    def use(self, layers: Sequence[QgsVectorLayer]) -> None:
        for layer in layers:
            for field in edit_fields().names():
                field_index(layer.fields(), field)  # refuses a layer that has one twice
        self._connections.undo()
        gone = {key: None for key, edit in self.edits.items() if edit.layer not in layers}
        self.edits = {key: edit for key, edit in self.edits.items() if key not in gone}
        self.layers, self._touched = list(layers), dict.fromkeys(layers)
        for layer in layers:
            self._follow(layer)
        self.changed.emit(gone)
        self.catch_up()
        self.layers_changed.emit()
        self.selection_changed.emit()

    def layer_for(self, shape: Qgis.GeometryType) -> QgsVectorLayer | None:
        return next((layer for layer in self.layers if layer.geometryType() == shape), None)

    def catch_up(self) -> None:
        """Changes are gathered until the event loop is next idle, or until this is called."""
        touched, self._touched, changes = self._touched, {}, {}
        for layer, ids in touched.items():
            request = (
                QgsFeatureRequest() if ids is None else QgsFeatureRequest().setFilterFids([*ids])
            )
            found = {key_of(layer, f.id()): Edit(layer, f) for f in layer.getFeatures(request)}
            if ids is None:
                known = [key for key, edit in self.edits.items() if edit.layer is layer]
            else:
                known = [key_of(layer, id_) for id_ in ids]
            for key in {*known, *found}:
                if found.get(key) != self.edits.get(key):
                    changes[key] = found.get(key)
        for key, edit in changes.items():
            if edit is None:
                del self.edits[key]
            else:
                self.edits[key] = edit
        if changes:
            self.changed.emit(changes)

    def sequence(self) -> list[int]:
        """The keys in the order in which the edits apply."""

        def place(key: int) -> tuple[bool, float, tuple[bool, int]]:
            order = self.edits[key].value(ORDER)
            return order is None, order or 0, by_age(key)

        return sorted(self.edits, key=place)

    def selected(self) -> list[int]:
        keys = (key_of(layer, id_) for layer in self.layers for id_ in layer.selectedFeatureIds())
        return [key for key in keys if key in self.edits]

    def select(self, keys: Iterable[int]) -> None:
        for layer, ids in self._by_layer(keys, self.layers).items():
            layer.selectByIds(ids)

    def add(self, layer: QgsVectorLayer, geometry: QgsGeometry, values: Mapping[str, Any]) -> None:
        """As the last edit, and selected. The values are by field name."""
        self.catch_up()
        orders = [edit.value(ORDER) for edit in self.edits.values()]
        order = None if None in orders else int(max(orders, default=0)) + 1
        values = {**values, ORDER.field_name: order, SWITCH_FIELD: True}
        added: list[int] = []
        with self._step(tr("Draw edit"), [layer]):
            attributes = {self._index(layer, field): value for field, value in values.items()}
            feature = QgsVectorLayerUtils.createFeature(layer, geometry, attributes)
            layer.featureAdded.connect(added.append)
            is_added = layer.addFeature(feature)
            layer.featureAdded.disconnect(added.append)
            _check(is_added, layer)
        self.select([key_of(layer, id_) for id_ in added])

    def change(self, values: Mapping[int, Mapping[str, Any]], step: str) -> None:
        """Values by key and field name. Within `begin` and `end`, it is part of that undo step."""
        layers = [lyr for lyr in self._by_layer(values) if not lyr.isEditCommandActive()]
        with self._step(step, layers):
            for key, by_field in values.items():
                layer, id_ = self.edits[key].layer, self.edits[key].feature.id()
                for field, value in by_field.items():
                    _check(layer.changeAttributeValue(id_, self._index(layer, field), value), layer)
            self.catch_up()  # the preview need not wait for QGIS to record the step

    def delete(self, keys: Iterable[int]) -> None:
        by_layer = self._by_layer(keys)
        with self._step(tr("Delete edits"), by_layer):
            for layer, ids in by_layer.items():
                _check(layer.deleteFeatures(ids), layer)

    def move(self, keys: Iterable[int], step: int) -> None:
        """One place earlier (-1) or later (1)."""
        sequence, moving = self.sequence()[::-step], set(keys)
        for place in range(1, len(sequence)):
            if sequence[place] in moving and sequence[place - 1] not in moving:
                sequence[place - 1 : place + 1] = sequence[place], sequence[place - 1]
        orders = {
            key: {ORDER.field_name: order}
            for order, key in enumerate(sequence[::-step], 1)
            if self.edits[key].value(ORDER) != order
        }
        self.change(orders, tr("Reorder edits"))

    def layers_of(self, keys: Iterable[int]) -> list[QgsVectorLayer]:
        return [*self._by_layer(keys)]

    def open(self, layer: QgsVectorLayer) -> None:
        if layer.isEditable():
            return
        _check(layer.startEditing(), layer)
        self._opened.add(layer.id())

    def begin(self, step: str, layers: Collection[QgsVectorLayer]) -> None:
        for layer in layers:
            self.open(layer)
        for layer in layers:
            layer.beginEditCommand(step)
        if len(layers) == 1:
            self.step_begun.emit(*layers)

    def end(self, layers: Iterable[QgsVectorLayer]) -> None:
        for layer in layers:
            layer.endEditCommand()
        self.catch_up()

    def own_layers(self) -> list[QgsVectorLayer]:
        """Those that we made or began to edit, even if others have been chosen since."""
        layers = QgsProject.instance().mapLayers().values()
        return [
            each
            for each in layers
            if each.customProperty(OWN_PROPERTY) or each.id() in self._opened
        ]

    def save(self) -> None:
        for layer in self.own_layers():
            if layer.isModified() and not layer.commitChanges(False):
                raise TerrainError(" ".join(layer.commitErrors()))

    @contextmanager
    def _step(self, name: str, layers: Collection[QgsVectorLayer]) -> Iterator[None]:
        self.begin(name, layers)
        try:
            yield
        finally:
            self.end(layers)

    def _by_layer(
        self, keys: Iterable[int], layers: Sequence[QgsVectorLayer] = ()
    ) -> dict[QgsVectorLayer, list[int]]:
        by_layer: dict[QgsVectorLayer, list[int]] = {layer: [] for layer in layers}
        for edit in map(self.edits.__getitem__, keys):
            by_layer.setdefault(edit.layer, []).append(edit.feature.id())
        return by_layer

    def _index(self, layer: QgsVectorLayer, name: str) -> int:
        """Of a field, which is added to the layer if it lacks it."""
        if field_index(layer.fields(), name) < 0:
            defaults = defaults_of(layer)
            _check(layer.addAttribute(edit_fields().field(name)), layer)
            if defaults and not defaults_of(layer):
                target = self._index(layer, TARGET.field_name)
                for id_ in layer.allFeatureIds():
                    layer.changeAttributeValue(id_, target, defaults[TARGET.name])
        return field_index(layer.fields(), name)

    def _follow(self, layer: QgsVectorLayer) -> None:
        def touch_one(feature_id: int, *_: object) -> None:
            if (ids := self._touched.setdefault(layer, set())) is not None:
                ids.add(feature_id)
            self._soon.start()

        def touch_all(*_: object) -> None:
            self._touched[layer] = None
            self._soon.start()

        def place_anew() -> None:
            self.changed.emit({key: e for key, e in self.edits.items() if e.layer is layer})

        link = self._connections.link
        link(touch_one, layer.featureAdded, layer.featureDeleted)
        link(touch_one, layer.geometryChanged, layer.attributeValueChanged)
        link(touch_all, layer.afterCommitChanges, layer.afterRollBack, layer.updatedFields)
        link(touch_all, layer.dataChanged, layer.dataSourceChanged, layer.subsetStringChanged)
        link(self.saved, layer.afterCommitChanges)
        link(place_anew, layer.crsChanged)
        link(lambda *_: self.selection_changed.emit(), layer.selectionChanged)


def _check(succeeded: bool, layer: QgsVectorLayer) -> None:
    if not succeeded:
        raise TerrainError(
            tr("“{name}” cannot be changed. Save a copy as a GeoPackage, and edit that.").format(
                name=layer.name()
            )
        )
