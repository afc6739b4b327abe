"""Numbers as people type them. What could mean two things is refused."""

from __future__ import annotations

import math
import re

from .errors import TerrainError
from .translation import tr

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_COMMA_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<mark>[,.'’\s])\d{3}((?P=mark)\d{3})*)"
    r"((?!(?P=mark))[.,](?P<part>\d+))?"
)
_RATIO = re.compile(r"([\d.,]+)\s*([hv]?)\s*:\s*([\d.,]+)\s*([hv]?)", re.IGNORECASE)


def number(text: str) -> float:
    """With a decimal point or comma, and perhaps marks between the thousands."""
    if _COMMA_EITHER_WAY.fullmatch(text):
        raise TerrainError(
            tr("“{text}” could be {large} or {small}. Write one of those.").format(
                text=text, large=text.replace(",", ""), small=text.replace(",", ".")
            )
        )
    if _PLAIN.fullmatch(plain := text.replace(",", ".")):
        return float(plain)
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['part'] or 0}")
    raise not_a_number(text)


def run_per_rise(text: str) -> float:
    """A slope: 3, 3:1, 3H:1V, 1V:3H or 33.3%."""
    if text.endswith("%"):
        return _divided(100, number(text[:-1].strip()))
    if not (ratio := _RATIO.fullmatch(text)):
        return number(text)
    first, second, order = number(ratio[1]), number(ratio[3]), (ratio[2] + ratio[4]).lower()
    if order == "vh":
        return _divided(second, first)
    if order == "hv" or (not order and second in (1, first)):
        return _divided(first, second)
    raise TerrainError(
        tr(
            "“{text}” does not say which is the run. Write {first:g}V:{second:g}H or "
            "{first:g}H:{second:g}V."
        ).format(text=text, first=first, second=second)
    )


def percent(text: str) -> float:
    """A grade: 5, 5% or 1V:20H."""
    return (
        _divided(100, run_per_rise(text)) if ":" in text else number(text.removesuffix("%").strip())
    )


def not_a_number(value: object) -> TerrainError:
    return TerrainError(
        tr("“{text}” is not a plain number. Write it without units, like 1250.5.").format(
            text=value
        )
    )


def _divided(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else math.inf
