"""Layers that the dock did not make are their user's."""

import os

import numpy as np
import pytest
import shapely
from qgis.core import QgsVectorLayer
from support.files import placed, write_edits
from support.log import snapshot
from support.user import messages

SQUARES = [placed(shapely.box(x, 100, x + 50, 150)) for x in (30, 120, 200)]


@pytest.fixture
def theirs(user, dem, tmp_path):
    (tmp_path / "theirs").mkdir()
    path = tmp_path / "theirs" / "lots.shp"
    layer = QgsVectorLayer(
        write_edits(path, SQUARES, driver="ESRI Shapefile", lot=[*"abc"]), "lots"
    )
    user.widget("editsComboBox").setLayer(user.project.addMapLayer(layer))
    layer.selectByIds([2])
    return layer


def test_saving_the_project_saves_nothing_of_theirs(user, theirs, tmp_path):
    files = snapshot(tmp_path / "theirs")
    user.will_answer("This Layer")
    user.set(HEIGHT=3)
    theirs.deleteFeature(0)
    user.project.write(str(tmp_path / "job" / "site.qgs"))
    assert theirs.isModified()
    assert snapshot(tmp_path / "theirs") == files


@pytest.mark.parametrize("change", ["set", "switch off", "draw"])
def test_the_first_change_can_go_to_a_copy(user, theirs, tmp_path, ground, change):
    files, before = snapshot(tmp_path / "theirs"), user.preview()
    user.will_answer("Copy")
    if change == "set":
        user.set(HEIGHT=3)
        assert (user.preview() - before)[175, [50, 140, 220]] == pytest.approx([0, 0, 3])
    elif change == "switch off":
        user.switch_off(1)
        assert user.preview()[175, [50, 140]].tolist() == [before[175, 50], ground[175, 140]]
    else:
        user.draw_box(0.1, 0.7, 0.3, 0.9)
        assert np.ptp(user.preview()[35:85, 35:85]) == 0
    user.project.write(str(tmp_path / "job" / "site.qgs"))
    (copy,) = user.workspace.edit_set.layers
    assert [feature["lot"] for feature in QgsVectorLayer(copy.source()).getFeatures()][:3] == [
        *"abc"
    ]
    assert not theirs.isEditable()
    assert snapshot(tmp_path / "theirs") == files
    assert not messages()


def test_calling_it_off_changes_nothing(user, theirs):
    before = user.preview()
    user.will_answer("Cancel")
    user.set(HEIGHT=3)
    assert (user.widget("HEIGHT").value(), theirs.isEditable(), messages()) == (0, False, [])
    assert np.array_equal(user.preview(), before)


def test_a_cut_off_layer_is_refused(user, dem, tmp_path):
    path = write_edits(tmp_path / "lots.shp", SQUARES, driver="ESRI Shapefile", lot=[*"abc"])
    os.truncate(tmp_path / "lots.dbf", 200)
    user.widget("editsComboBox").setLayer(user.project.addMapLayer(QgsVectorLayer(path, "lots")))
    assert "cut off" in messages()[0]
    assert not user.workspace.edit_set.layers
