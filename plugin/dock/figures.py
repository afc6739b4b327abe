"""Quantities in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.PyQt.QtCore import QLocale

from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.engine.units import Units

if TYPE_CHECKING:
    from ...processing_algorithms.engine.editing.figures import Figures
    from ...processing_algorithms.engine.editing.volumes import Volumes


def amount_text(value: float) -> str:
    """To six digits, which is as many as single-precision heights give."""
    locale, shown = QLocale(), round(float(f"{value:.6g}"), 1) + 0.0
    locale.setNumberOptions(QLocale.NumberOption.DefaultNumberOptions)  # with thousands grouped
    return str(locale.toString(shown, "f", 1 if abs(value) < 100 else 0))


def volumes_text(volumes: Volumes | Figures, units: Units) -> str:
    text = tr("Cut {cut}, fill {fill}, net {net} {unit}")
    if volumes.topsoil:
        text = tr("Cut {cut}, fill {fill}, net {net}, topsoil {topsoil} {unit}")
    names = "cut", "fill", "net", "topsoil"
    amounts = {name: amount_text(getattr(volumes, name)) for name in names}
    return text.format(**amounts, unit=units.volume_symbol)


def figures_text(figures: Figures, units: Units) -> list[str]:
    def height(value: float) -> str:
        return f"{value:.2f} {units.height.symbol}".rstrip()

    def length(value: float, power: str = "") -> str:
        return f"{amount_text(value)} {units.length.symbol or tr('units')}{power}"

    facts = []
    if figures.level is not None:
        facts.append(tr("Level {level}.").format(level=height(figures.level)))
    if figures.length is not None:
        text = tr("{length} long, at up to {grade:.1f}%.")
        facts.append(text.format(length=length(figures.length), grade=figures.max_grade))
    facts.append(
        tr("Footprint {footprint}, disturbs {area}. Cut to {cut} and fill to {fill}.").format(
            footprint=length(figures.footprint_area, "²"),
            area=length(figures.area, "²"),
            cut=height(figures.cut_depth),
            fill=height(figures.fill_depth),
        )
    )
    if figures.wall_length:
        text = tr("{length} of wall, up to {height} high.")
        facts.append(
            text.format(length=length(figures.wall_length), height=height(figures.wall_height))
        )
    return [volumes_text(figures, units), " ".join(facts)]
