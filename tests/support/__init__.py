"""Importing this makes the checkout, whatever its folder is called, the package `terrain_smith`."""

import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

if "terrain_smith" not in sys.modules:
    _spec = importlib.util.spec_from_file_location(
        "terrain_smith", ROOT / "__init__.py", submodule_search_locations=[str(ROOT)]
    )
    sys.modules["terrain_smith"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["terrain_smith"])
