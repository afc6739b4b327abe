"""Each edit setting, declared once for the algorithm, the edit layer and the dock's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import TerrainError
from ..setting import Setting
from ..translation import tr

_TRUE = ("1", "true", "t", "yes", "y", "on")
_FALSE = ("0", "false", "f", "no", "n", "off")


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
    options={
        "level": tr("Level at a height"),
        "offset": tr("Raise or lower the ground"),
        "mean": tr("Level at the mean"),
        "median": tr("Level at the median"),
        "min": tr("Level at the lowest point"),
        "max": tr("Level at the highest point"),
        "rim_min": tr("Level at the lowest rim (lake)"),
        "balance": tr("Balance cut and fill"),
        "vertex_z": tr("Follow the vertices’ Z"),
        "interpolate": tr("Interpolate across"),
        "smooth": tr("Smooth the ground"),
        "surface": tr("Copy another surface"),
        "fractal_relief": tr("Add fractal relief"),
        "fractal_fill": tr("Fill with fractal ground"),
    },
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
    options={
        "blend": tr("Straight blend"),
        "smooth": tr("Rounded blend"),
        "slope": tr("Side slopes to daylight"),
    },
    field_name="ts_trans",
)
WIDTH = Setting(
    "WIDTH",
    tr("Blend width"),
    tr(
        "The width of the blend buffer on the ground, and the radius of smoothing. "
        "0 gives a vertical edge; not set, it is five cells."
    ),
    minimum=0,
    unit="length",
    field_name="ts_width",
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

STATISTICS = ("mean", "median", "min", "max")
FLAT_TARGETS = ("level", *STATISTICS, "rim_min", "balance")
FOLLOWING_TARGETS = ("offset", "smooth", "fractal_relief")
TARGETS_NEEDING_HEIGHT = ("level", "offset", "fractal_relief")
TARGETS_IGNORING_HEIGHT = ("balance", "interpolate", "smooth", "fractal_fill")


def applies(setting: Setting, values: Mapping[str, Any], *, is_polygon: bool) -> bool:
    """Whether a setting has any effect on an edit with these values, keyed by name."""
    target = values["TARGET"]
    has_transition = target != "fractal_fill"
    has_slopes = has_transition and values["TRANSITION"] == "slope"
    return {
        "HEIGHT": target not in TARGETS_IGNORING_HEIGHT,
        "GRADE": target in FLAT_TARGETS,
        "ASPECT": target in FLAT_TARGETS and bool(values["GRADE"]),
        "TRANSITION": has_transition,
        "WIDTH": target == "smooth" or (has_transition and not has_slopes),
        "CUT_SLOPE": has_slopes and values["OPERATION"] != "fill",
        "FILL_SLOPE": has_slopes and values["OPERATION"] != "cut",
        "FOOTPRINT_WIDTH": not is_polygon,
    }.get(setting.name, True)
