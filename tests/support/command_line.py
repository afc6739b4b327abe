"""`qgis_process`, with the plugin in a folder and a profile of its own."""

import json
import os
import subprocess
from pathlib import Path

from . import ROOT


class CommandLine:
    def __init__(self, folder, **environment):
        """Uses the plugin in the folder's `plugins`, or else links the checkout there."""
        self.folder, plugin = Path(folder).resolve(), Path(folder, "plugins", "terrain_smith")
        if not plugin.exists():
            plugin.parent.mkdir(parents=True, exist_ok=True)
            plugin.symlink_to(ROOT)
        self._environment = {
            **os.environ,
            "QT_QPA_PLATFORM": "offscreen",
            "QGIS_PLUGINPATH": str(self.folder / "plugins"),
            "QGIS_CUSTOM_CONFIG_PATH": str(self.folder / "profile"),
            **environment,
        }
        self.call("plugins", "enable", "terrain_smith")

    def call(self, *arguments):
        command = ["qgis_process", *arguments]
        return subprocess.run(
            command, env=self._environment, cwd=self.folder, capture_output=True, text=True
        )

    def attempt(self, algorithm, **parameters):
        values = (f"{name}={value}" for name, value in parameters.items())
        return self.call("--json", "run", f"terrainsmith:{algorithm}", "--", *values)

    def run(self, algorithm, **parameters):
        done = self.attempt(algorithm, **parameters)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["results"]
