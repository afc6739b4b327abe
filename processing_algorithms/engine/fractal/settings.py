"""What a fractal DEM is asked to be."""

from __future__ import annotations

from dataclasses import dataclass

from ..setting import Setting
from ..translation import tr

METHOD = Setting(
    "METHOD",
    tr("Method"),
    tr("Fourier filtering looks the most natural. Diamond-square is the fastest."),
    default="diamond_square",
    options={
        "diamond_square": tr("Diamond-square"),
        "square_midpoint": tr("Square midpoint displacement"),
        "triangle_midpoint": tr("Triangle midpoint displacement"),
        "random_additions": tr("Successive random additions"),
        "fourier": tr("Fourier filtering"),
        "faulting": tr("Random faults"),
        "noise": tr("Gradient noise"),
    },
)
HURST = Setting(
    "HURST",
    tr("Hurst exponent"),
    tr("Low is rough and high is smooth. Real terrain is mostly from 0.6 to 0.9."),
    default=0.8,
    minimum=0.05,
    maximum=0.95,
)
MIN_HEIGHT = Setting("MIN_HEIGHT", tr("Lowest height"), tr("The height of the lowest cell."), 0.0)
MAX_HEIGHT = Setting(
    "MAX_HEIGHT", tr("Highest height"), tr("The height of the highest cell."), 1000.0
)
STYLE = Setting(
    "STYLE",
    tr("Style"),
    tr("Only plain terrain has exactly the Hurst exponent asked for."),
    default="plain",
    options={"plain": tr("Plain"), "ridged": tr("Ridged"), "island": tr("Island")},
)
EROSION = Setting(
    "EROSION",
    tr("Erosion"),
    tr("Carves valleys. At 0.5 all the ground drains, and beyond that less of its shape stays."),
    default=0.0,
    minimum=0,
    maximum=1,
)
FULL_EROSION = 0.5
FACTOR = Setting(
    "FACTOR",
    tr("Factor"),
    tr("Each cell becomes this many cells along each side."),
    default=4,
    minimum=2,
    maximum=16,
    is_whole=True,
)


@dataclass(frozen=True)
class Fractal:
    method: str
    hurst: float
    min_height: float = 0.0
    max_height: float = 1.0
    seed: int = 0
    style: str = "plain"
    corner_heights: tuple[float, ...] = ()  # north-west, then clockwise
    erosion: float = 0.0
    tileable: bool = False
