"""Processing's own dialogs."""

import numpy as np
import processing
import pytest
import shapely
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProperty, QgsVectorLayer
from qgis.gui import QgsProcessingModelerParameterWidget, QgsPropertyOverrideButton
from qgis.PyQt.QtWidgets import QAction, QComboBox
from support.files import placed, read_dem, write_edits
from support.user import pause, wait_for
from terrain_smith.processing_algorithms.engine.editing.settings import SETTINGS

ALGORITHMS = pytest.mark.parametrize(
    "name", ["fractaldem", "editdem", "measureroughness", "refinedem"]
)


def algorithm(name):
    return QgsApplication.processingRegistry().createAlgorithmById(f"terrainsmith:{name}")


def inputs_of(name):
    return {p.name() for p in algorithm(name).parameterDefinitions() if not p.isDestination()}


def pick(widget, label):
    boxes = [widget] if isinstance(widget, QComboBox) else widget.findChildren(QComboBox)
    (box,) = (box for box in boxes if box.findText(label) >= 0)
    box.setCurrentText(label)


@pytest.fixture
def edits(user, dem, tmp_path):
    path = write_edits(tmp_path / "e.gpkg", [placed(shapely.box(90, 90, 180, 180))], z=[7.0])
    return user.project.addMapLayer(QgsVectorLayer(path, "edits"))


def test_the_toolbox_dialog_shows_labels_and_loads_shaded_relief(user, dem, edits, ground):
    dialog = processing.createAlgorithmDialog(
        "terrainsmith:editdem", {"HEIGHT": QgsProperty.fromField("z")}
    )
    dialog.show()
    pause(0.1)
    pick(dialog.mainWidget().wrappers["TARGET"].wrappedWidget(), "Raise or lower the ground")
    dialog.runButton().click()
    wait_for(lambda: user.project.count() == 4)
    dialog.close()
    shading, colours = (
        each
        for each in user.project.layerTreeRoot().layerOrder()
        if each.name().startswith("Edited")
    )
    assert (shading.renderer().type(), colours.renderer().type()) == (
        "hillshade",
        "singlebandpseudocolor",
    )
    assert read_dem(colours.source())[160, 130] == ground[160, 130] + 7
    assert np.ptp(user.map_picture(), axis=2).mean() > 10


def test_every_setting_can_be_given_per_feature_in_the_batch_dialog(user, dem, edits):
    dialog = BatchAlgorithmDialog(algorithm("editdem"))
    pause(0.1)
    panel = dialog.mainWidget()
    assert {wrapper.parameterDefinition().name() for wrapper in panel.wrappers[0]} == inputs_of(
        "editdem"
    )
    by_name = {wrapper.parameterDefinition().name(): wrapper for wrapper in panel.wrappers[0]}
    pick(by_name["TRANSITION"].wrappedWidget(), "Side slopes to daylight")
    assert by_name["TRANSITION"].parameterValue() == "slope"
    for setting in SETTINGS:
        cell = panel.tblParameters.cellWidget(1, panel.parameter_to_column[setting.name])
        cell.findChild(QgsPropertyOverrideButton).setToProperty(QgsProperty.fromField("z"))
        assert by_name[setting.name].parameterValue().field() == "z"
    dialog.deleteLater()


@ALGORITHMS
def test_every_parameter_can_be_set_in_the_model_designer(user, name):
    model = QgsProcessingModelAlgorithm("test")
    dialog = ModelerParametersDialog(algorithm(name), model)
    dialog.show()
    pause(0.1)
    widgets = dialog.widget.widget.wrappers
    assert inputs_of(name) <= {
        key for key, w in widgets.items() if isinstance(w, QgsProcessingModelerParameterWidget)
    }
    if name == "editdem":
        pick(widgets["TARGET"], "Balance cut and fill")
        assert widgets["TARGET"].value().staticValue() == "balance"
        for setting in SETTINGS:
            widgets[setting.name].findChild(QgsPropertyOverrideButton).setToProperty(
                QgsProperty.fromExpression("z")
            )
            assert widgets[setting.name].value().staticValue().asExpression() == "z"
    dialog.close()
    dialog.deleteLater()


def test_the_sample_project_opens_unsaved_and_is_saved_with_its_files(user, tmp_path):
    user.dock.findChild(QAction, "openSampleAction").trigger()
    assert (user.workspace.dem.name(), user.project.fileName()) == ("Hills", "")
    user.map_picture()
    user.draw_box()
    heights = user.preview()
    user.project.write(str(tmp_path / "mine.qgz"))
    assert {path.name.split(" ")[0] for path in tmp_path.iterdir()} >= {"hills.tif", "Hills"}
    assert np.array_equal(user.preview(), heights)
