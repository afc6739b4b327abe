"""Numbers that read well."""

import math


def rounded(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return min((power * step for step in (1, 2, 5, 10)), key=lambda v: abs(math.log(v / value)))


def contour_interval(low: float, high: float) -> float:
    return rounded((high - low) / 60)
