"""A real mouse and keyboard, through the X server. For use inside QGIS."""

import subprocess

from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication
from qgis.utils import iface

from .user import pause, wait_for


class Hands:
    """Places on the map are fractions of the DEM's extent."""

    def __init__(self, user):
        self._user = user
        iface.mainWindow().activateWindow()
        wait_for(iface.mainWindow().isActiveWindow)

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        pause(0.07)

    def move_to(self, widget, point=None):
        place = widget.mapToGlobal(widget.rect().center() if point is None else point)
        place *= widget.devicePixelRatioF()
        self.do("mousemove", place.x(), place.y())

    def move(self, across, up):
        self.move_to(self._user.canvas.viewport(), self._user.pixel_at(across, up))

    def click(self, *place, button=1):
        """It comes up to the place first, since tools look for what is under a moving pointer."""
        self.move(place[0] + 0.004, place[1])
        self.move(*place)
        self.do("click", button)

    def trace(self, *places):
        for place in places:
            self.click(*place)
        self.do("click", 3)

    def press(self, name):
        self.move_to(self._user.widget(name))
        self.do("click", 1)

    def draw(self, thing, *places):
        if not self._user.widget(f"{thing}Button").isChecked():
            self.press(f"{thing}Button")
            self._user.preview()
        self.trace(*places)

    def pick_row(self, row):
        view = self._user.widget("editList")
        view.scrollTo(index := view.model().index(row, 0))
        self.move_to(view.viewport(), view.visualRect(index).center())
        self.do("click", 1)
        pause(QApplication.doubleClickInterval() / 1000)

    def keys(self, *keys):
        for key in keys:
            self.do("key", key)

    def type(self, text):
        self.do("type", "--", text)

    def in_next_dialog(self, action):
        """For a modal one, since the call that opens it does not return."""

        def attempt():
            if (dialog := QApplication.activeModalWidget()) and dialog.isActiveWindow():
                self._waiting.stop()
                action()

        self._waiting = QTimer(interval=50, timeout=attempt)
        self._waiting.start()
