"""Running a script in the real QGIS desktop, on a virtual screen, with a profile of its own."""

import os
import shutil
import subprocess
from pathlib import Path

from . import ROOT

_SETTINGS = """
[PythonPlugins]
terrain_smith=true
processing=true
[plugins]
automatically-check-for-updates=false
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
[qgis]
checkVersion=false
[fonts]
downloadMissingFonts=false
"""
# Without a window manager there is no keyboard focus, and no order of windows.
_UNDER_OPENBOX = 'openbox >/dev/null 2>&1 & exec "$@"'
_BOOT = """
import faulthandler, os, runpy, sys, traceback
from qgis.PyQt.QtCore import QTimer

def main():
    # QGIS has taken these over, for its console and for a modal box.
    sys.stdout = sys.stderr = open(1, "w", buffering=1, closefd=False)
    sys.excepthook = traceback.print_exception
    faulthandler.enable(sys.stdout, all_threads=False)
    sys.path.insert(0, {tests!r})
    sys.argv = {arguments!r}
    try:
        runpy.run_module(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        os._exit(int(stop.code or 0))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)

QTimer.singleShot(0, main)
"""


def has_screen():
    return all(map(shutil.which, ("xvfb-run", "openbox", "xdotool")))


def make_profile(folder):
    profile = Path(folder, "profiles", "default")
    plugin = profile / "python" / "plugins" / "terrain_smith"
    if not profile.exists():
        plugin.parent.mkdir(parents=True)
        (profile / "QGIS").mkdir()
        (profile / "QGIS" / "QGIS3.ini").write_text(_SETTINGS)
    if plugin.is_symlink() or not plugin.exists():
        plugin.unlink(missing_ok=True)
        plugin.symlink_to(ROOT)


def run_in_desktop(folder, module, *arguments, timeout=1500):
    """Runs a module as `python -m` would. Returns the finished process, with its output."""
    make_profile(folder)
    boot = Path(folder, "boot.py")
    boot.write_text(
        _BOOT.format(tests=str(ROOT / "tests"), arguments=[module, *map(str, arguments)])
    )
    environment = {
        **os.environ,
        "QT_QPA_PLATFORM": "xcb",
        "XDG_CACHE_HOME": str(Path(folder, "cache")),
    }
    environment["PROJ_NETWORK"] = "OFF"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # users' start-up times are with it
    command = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", "sh", "-c", _UNDER_OPENBOX, "sh"]
    command += ["timeout", str(timeout), "qgis"]
    command += ["--nologo", "--noversioncheck", "--profiles-path", str(folder), "--code", str(boot)]
    return subprocess.run(
        command,
        env=environment,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
