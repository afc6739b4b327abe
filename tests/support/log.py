"""What an algorithm tells its user."""

from qgis.core import QgsProcessingFeedback


class Log(QgsProcessingFeedback):
    """Cancels, if asked to, once progress has reached a percentage."""

    def __init__(self, cancel_at=None):
        super().__init__()
        self.notes, self.warnings, self.steps = [], [], []
        self.progressChanged.connect(self.steps.append)
        if cancel_at is not None:
            self.progressChanged.connect(lambda percent: percent >= cancel_at and self.cancel())

    def pushInfo(self, text):
        self.notes.append(text)

    def pushWarning(self, text):
        self.warnings.append(text)


def snapshot(folder):
    """Without the statistics that QGIS itself saves beside any raster it opens."""
    paths = (path for path in folder.rglob("*") if not path.name.endswith(".aux.xml"))
    return {path: path.is_file() and path.read_bytes() for path in paths}
