"""QGIS's own tools, the keyboard and the dialogs, with a real mouse under a window manager."""

import numpy as np
import pytest
from qgis.PyQt.QtCore import QPoint
from qgis.PyQt.QtWidgets import QTableWidget
from qgis.utils import iface
from support.files import read_dem
from support.user import messages, pause, pixels_of, wait_for

BOX = (0.2, 0.5), (0.5, 0.5), (0.5, 0.8), (0.2, 0.8)
POND = (0.6, 0.1), (0.9, 0.1), (0.9, 0.35), (0.6, 0.35)
ROAD = (0.05, 0.1), (0.4, 0.15), (0.35, 0.6)


def is_level(heights, left, bottom, right, top):
    rows, cols = (
        slice(round(300 * a), round(300 * b)) for a, b in ((1 - top, 1 - bottom), (left, right))
    )
    return np.ptp(heights[rows, cols]) == 0


def test_the_terrain_follows_a_vertex_while_it_is_dragged(user, dem, hands):
    hands.draw("platform", *BOX)
    before, layer = user.preview(), iface.activeLayer()
    iface.actionVertexTool().trigger()
    user.map_picture()
    for ending in ("Escape", "drop"):
        hands.click(*BOX[2])
        hands.move(0.7, 0.9)
        hands.move(0.8, 0.9)
        dragged = user.preview()
        assert is_level(dragged, 0.52, 0.7, 0.6, 0.8)
        assert layer.undoStack().count() == 1
        hands.keys(ending) if ending == "Escape" else hands.do("click", 1)
        assert np.array_equal(user.preview(), before if ending == "Escape" else dragged)
    assert layer.undoStack().count() == 2


def test_the_move_tool_moves_the_terrain(user, dem, hands, ground):
    hands.draw("platform", *BOX)
    iface.actionMoveFeature().trigger()
    hands.click(0.3, 0.6)
    hands.click(0.7, 0.2)
    heights = user.preview()
    assert is_level(heights, 0.62, 0.12, 0.88, 0.38)
    assert np.array_equal(heights[:120, :140], ground[:120, :140])


def test_splitting_a_road_changes_no_height(user, dem, hands):
    hands.draw("road", *ROAD)
    whole = user.preview()
    iface.actionSplitFeatures().trigger()
    hands.trace((0.36, 0.05), (0.37, 0.25))
    assert len(user.listed()) > 1
    np.testing.assert_allclose(user.preview(), whole, atol=1e-3)


def test_qgiss_own_copy_and_paste_give_another_edit(user, dem, hands, tmp_path):
    hands.draw("pond", *POND)
    once = user.preview()
    hands.click(0.1, 0.9, button=3)
    hands.keys("ctrl+c", "ctrl+v")
    assert len(user.listed()) == 2
    iface.actionMoveFeature().trigger()
    hands.click(0.7, 0.2)
    hands.click(0.2, 0.7)
    twice = user.preview()
    assert np.array_equal(twice[150:], once[150:])
    assert (once - twice)[75:90, 65:85].min() > 0.5
    assert np.array_equal(user.export(tmp_path / "out.tif"), twice)


def test_the_list_renames_copies_duplicates_and_deletes_from_the_keyboard(user, dem, hands):
    hands.draw("platform", (0.1, 0.5), (0.25, 0.5), (0.25, 0.8), (0.1, 0.8))
    hands.draw("road", *ROAD[:2])
    layers = user.project.count()
    hands.pick_row(0)
    hands.keys("ctrl+d")
    assert (user.listed(), user.project.count()) == (["Platform 1", "Road 1", "Platform 2"], layers)
    assert is_level(user.preview(), 0.29, 0.52, 0.41, 0.78)
    hands.keys("F2")
    hands.type("<b>Yard")
    hands.keys("Return", "ctrl+c", "Up", "Delete")
    assert user.listed() == ["Platform 1", "<b>Yard"]
    hands.keys("ctrl+v")
    assert user.listed() == ["Platform 1", "<b>Yard", "<b>Yard 1"]
    assert not messages()


def test_undo_steps_back_through_every_layer_in_order(user, dem, hands, ground):
    states = [ground]
    for thing, places in (("platform", BOX), ("road", ROAD), ("pond", POND)):
        hands.draw(thing, *places)
        states.append(user.preview())
    user.workspace.edit_set.delete([*user.workspace.edit_set.edits])
    states.append(user.preview())
    iface.setActiveLayer(dem)
    pause(0.05)
    for state in states[-2::-1]:
        hands.keys("ctrl+z")
        assert np.array_equal(user.preview(), state)
    iface.setActiveLayer(user.workspace.edit_set.layers[1])
    pause(0.05)
    for state in states[1:]:
        hands.keys("ctrl+shift+z")
        assert np.array_equal(user.preview(), state)


def test_a_dragged_slider_is_painted_at_once_as_qgis_then_draws_it(user, dem, hands):
    hands.draw("platform", *BOX)
    user.set(TARGET="mean")
    user.widget("contoursButton").setChecked(False)  # lines are not painted ahead
    user.preview()
    before, slider = user.map_picture(), user.widget("HEIGHT").slider
    session, redraws = user.workspace.ground.session, []
    share = (slider.value() - slider.minimum()) / (slider.maximum() - slider.minimum())
    hands.move_to(slider, QPoint(round(8 + share * (slider.width() - 16)), slider.height() // 2))
    hands.do("mousedown", 1)
    session.layers.heights.repaintRequested.connect(lambda *_: redraws.append(1))
    session.updated.connect(
        lambda _: pictures.append((pixels_of(user.canvas.grab().toImage()), len(redraws)))
    )
    pictures = []
    hands.do("mousemove_relative", 25, 0)
    wait_for(lambda: pictures)
    (at_once, redraws_by_then), drawn = pictures[0], user.map_picture()
    hands.do("mouseup", 1)
    assert not redraws_by_then
    assert session.redrawing.overpaint.boundingRect().isEmpty()
    changed = np.abs(drawn - before).max(axis=2) > 25
    assert changed.sum() > 1000
    assert np.median(np.abs(at_once - drawn).max(axis=2)[changed]) < 12


def test_a_design_is_duplicated_renamed_compared_and_exported_through_the_dialogs(
    user, dem, hands, tmp_path
):
    hands.draw("pond", *POND)
    user.preview()
    first = user.workspace.ground.session.latest.volumes.cut
    user.trigger("duplicateDesign")
    hands.in_next_dialog(lambda: (hands.type("Deep"), hands.keys("Return")))
    user.trigger("renameDesign")
    wait_for(iface.mainWindow().isActiveWindow)
    hands.pick_row(0)
    hands.move_to(user.widget("HEIGHT").box)
    hands.do("click", 1)
    hands.keys("ctrl+a")
    hands.type("5")
    hands.keys("Return")
    heights, second = user.preview(), user.workspace.ground.session.latest.volumes.cut
    assert second > 1.1 * first

    user.trigger("compareDesigns")
    table = user.widget("comparison").findChild(QTableWidget)
    wait_for(lambda: table.item(1, 0).text() != "…")
    assert [table.verticalHeaderItem(row).text() for row in (0, 1)] == ["Design 1", "Deep"]
    cuts = [float(table.item(row, 0).text().replace(",", "")) for row in (0, 1)]
    assert cuts == pytest.approx([first, second], abs=1)
    wait_for(table.isActiveWindow)
    hands.keys("Escape")

    wait_for(iface.mainWindow().isActiveWindow)
    hands.press("exportButton")
    wait_for(user.widget("exportDialog").isActiveWindow)
    user.widget("exportFolder").setFilePath(str(tmp_path))
    hands.type("deep")
    for part in ("difference", "surface", "drawing"):
        user.widget(f"{part}CheckBox").setFocus()
        hands.keys("space")
    hands.keys("Return")
    wait_for((tmp_path / "deep.tif").exists)
    user.wait_for_tasks()
    assert np.array_equal(read_dem(tmp_path / "deep.tif"), heights)
    written = {path.name.removeprefix("deep ") for path in tmp_path.glob("deep *")}
    assert written == {"difference.tif", "report.html", "surface.xml", "drawing.dxf"}
