"""Each edit setting, declared once for the algorithm, the edit layer and the dock's form."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import TerrainError
from ..setting import Setting
from ..translation import tr
from .targets.registry import TARGETS, Height, Target
from .transitions.registry import TRANSITIONS

_TRUE = ("1", "true", "t", "yes", "y", "on")
_FALSE = ("0", "false", "f", "no", "n", "off")


class Choices(NamedTuple):
    """All that decides which settings have an effect on an edit."""

    target: Target
    transition: str
    operation: str
    has_grade: bool
    is_polygon: bool

    @property
    def has_slopes(self) -> bool:
        return self.target.has_transition and TRANSITIONS[self.transition].curve is None

    @property
    def has_blend(self) -> bool:
        return self.target.has_transition and not self.has_slopes


def parse_switch(value: object) -> bool:
    """Whether a `ts_on` value leaves its edit in. A blank one does."""
    text = f"{value:g}" if isinstance(value, float) else str(value).strip().casefold()
    if value is None or not text or text in _TRUE:
        return True
    if text in _FALSE:
        return False
    raise TerrainError(tr("“{text}” is neither true nor false.").format(text=value))


TARGET = Setting(
    "TARGET",
    tr("Target"),
    tr("The surface inside the footprint."),
    default="level",
    options={name: target.label for name, target in TARGETS.items()},
    field_name="ts_target",
)
HEIGHT = Setting(
    "HEIGHT",
    tr("Height"),
    tr(
        "The level itself, the offset or the height of the relief. It is added to a level "
        "taken from the ground, to the vertices’ Z and to another surface."
    ),
    unit="height",
    field_name="ts_height",
    applies=lambda edit: edit.target.height is not Height.IGNORED,
)
OPERATION = Setting(
    "OPERATION",
    tr("Operation"),
    tr("Whether the edit may lower the ground, raise it, or do both."),
    default="both",
    options={"both": tr("Cut and fill"), "cut": tr("Cut only"), "fill": tr("Fill only")},
    field_name="ts_op",
)
TRANSITION = Setting(
    "TRANSITION",
    tr("Transition"),
    tr("How the footprint’s edge joins the ground around it."),
    default="blend",
    options={name: transition.label for name, transition in TRANSITIONS.items()},
    field_name="ts_trans",
    applies=lambda edit: edit.target.has_transition,
)
WIDTH = Setting(
    "WIDTH",
    tr("Blend width"),
    tr(
        "The width of the blend buffer on the ground, and the radius of smoothing. "
        "0 gives a vertical edge. Not set, it is five cells, or 0 around an interpolated area."
    ),
    minimum=0,
    unit="length",
    field_name="ts_width",
    applies=lambda edit: edit.has_blend or edit.target.filters,
)
CUT_SLOPE = Setting(
    "CUT_SLOPE",
    tr("Cut slope"),
    tr("Horizontal run per unit of rise where side slopes cut into the ground."),
    default=2.0,
    minimum=0.01,
    maximum=10_000,
    unit=": 1",
    field_name="ts_cut",
    applies=lambda edit: edit.has_slopes and edit.operation != "fill",
)
FILL_SLOPE = Setting(
    "FILL_SLOPE",
    tr("Fill slope"),
    tr("Horizontal run per unit of rise where side slopes are built on the ground."),
    default=3.0,
    minimum=0.01,
    maximum=10_000,
    unit=": 1",
    field_name="ts_fill",
    applies=lambda edit: edit.has_slopes and edit.operation != "cut",
)
FOOTPRINT_WIDTH = Setting(
    "FOOTPRINT_WIDTH",
    tr("Footprint width"),
    tr(
        "A line’s width or a point’s diameter on the ground. It is never less than a cell’s "
        "diagonal, so that a line’s cells hold together."
    ),
    minimum=0,
    unit="length",
    field_name="ts_size",
    applies=lambda edit: not edit.is_polygon,
)
GRADE = Setting(
    "GRADE",
    tr("Grade"),
    tr("Tilts a flat target about its centroid, in percent."),
    default=0.0,
    minimum=-10_000,
    maximum=10_000,
    unit="%",
    is_advanced=True,
    field_name="ts_grade",
    applies=lambda edit: edit.target.is_tiltable,
)
ASPECT = Setting(
    "ASPECT",
    tr("Aspect"),
    tr("The compass direction that a tilted target falls toward, in degrees from map north."),
    default=0.0,
    minimum=-360,
    maximum=360,
    unit="°",
    is_advanced=True,
    field_name="ts_aspect",
    applies=lambda edit: edit.target.is_tiltable and edit.has_grade,
)
OVERLAP = Setting(
    "OVERLAP",
    tr("Overlaps"),
    tr(
        "Joined, touching pieces with the same settings are one edit, and offsets in one direction "
        "do not add up. Stacked, an edit always works on the result of those that it overlaps."
    ),
    default="join",
    options={"join": tr("Join"), "stack": tr("Stack")},
    is_advanced=True,
    field_name="ts_overlap",
)
SETTINGS = (
    TARGET,
    HEIGHT,
    GRADE,
    ASPECT,
    OPERATION,
    TRANSITION,
    WIDTH,
    CUT_SLOPE,
    FILL_SLOPE,
    FOOTPRINT_WIDTH,
    OVERLAP,
)
ORDER = Setting(
    "ORDER",
    tr("Order"),
    tr("Edits apply from the lowest to the highest; those without one apply last."),
    minimum=-1e18,
    maximum=1e18,
    field_name="ts_order",
)
CLOSED_LINES = Setting(
    "CLOSED_LINES",
    tr("Closed lines"),
    tr("CAD drawings outline areas with closed lines."),
    default="lines",
    options={"lines": tr("Are lines"), "areas": tr("Are the areas that they enclose")},
    is_advanced=True,
)
SWITCH_FIELD = "ts_on"
DEFAULT_WIDTH_IN_CELLS = 5
