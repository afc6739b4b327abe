"""The Python packages that not every QGIS comes with."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec

from .engine.translation import tr


def missing_packages() -> list[str]:
    """Looks without importing, which would slow QGIS's start."""
    shapely = find_spec("shapely")
    # Only shapely 2 has this module.
    has_shapely = shapely and PathFinder.find_spec("lib", shapely.submodule_search_locations)
    return ["shapely"] * (not has_shapely) + ["scipy"] * (not find_spec("scipy"))


def installation_advice() -> str:
    """Empty if nothing is missing."""
    packages = missing_packages()
    if not packages:
        return ""
    wanted = " ".join('"shapely>=2"' if name == "shapely" else name for name in packages)
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        how, command = tr("in QGIS’s environment"), f"conda install -c conda-forge {wanted}"
    elif "FLATPAK_ID" in os.environ:
        how = tr("in a terminal")
        command = f"flatpak run --command=pip3 org.qgis.qgis install --user {wanted}"
    elif sys.platform == "win32":
        how, command = tr("in the OSGeo4W Shell"), f"python -m pip install {wanted}"
    elif sys.platform == "darwin":
        how = tr("in a terminal, with the Python inside the QGIS app")
        command = f"python3 -m pip install {wanted}"
    else:
        how = tr("in a terminal (or the same for your distribution)")
        command = "sudo apt install " + " ".join(f"python3-{name}" for name in packages)
    return tr(
        "Terrain Smith needs {packages}. Run this {how}, then restart QGIS: {command}"
    ).format(packages=", ".join(packages).replace("shapely", "shapely 2"), how=how, command=command)
