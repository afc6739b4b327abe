"""The targets that are given outright, and read no ground."""

from __future__ import annotations

import numpy as np

from ..formation import Form, Formation, added_height
from ..placed import Placed
from ..site import Site


def level(edits: Placed, site: Site) -> Formation:
    return Formation.flat(edits, edits.edits.height * site.ground.sign, site.ground)


def offset(edits: Placed, site: Site) -> Formation:
    return Formation.level_at(edits.edits.height)


def other_surface(edits: Placed, site: Site) -> Formation:
    return Formation.shaped(Form.SURFACE, np.full(len(edits), site.surface), added_height(edits))


def nothing(edits: Placed, site: Site) -> Formation:
    return Formation.level_at(np.zeros(len(edits)))
