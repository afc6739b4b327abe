"""The HTML report of a DEM's roughness."""

from __future__ import annotations

from html import escape

import numpy as np

from ..fractal.roughness import Roughness
from ..pages import page, table
from ..rasters.dem import Dem
from ..translation import tr

_STYLE = """
body { font: 15px/1.5 sans-serif; max-width: 40em; margin: 2em auto; color: #222; background: #fff }
table { border-collapse: collapse } td, th { padding: .15em 1em; text-align: right }
th { border-bottom: 1px solid #999 } svg text { font-size: 13px; fill: #444 }
"""


def roughness_page(dem: Dem, roughness: Roughness) -> str:
    title = tr("Roughness of {name}").format(name=dem.name)
    fit = np.corrcoef(np.log(roughness.lags), np.log(roughness.mean_squares))[0, 1] ** 2
    summary = tr(
        "Hurst exponent <b>{hurst:.3f}</b>, fractal dimension <b>{dimension:.3f}</b>, R² {fit:.4f}."
    ).format(hurst=roughness.hurst, dimension=3 - roughness.hurst, fit=fit)
    headings = tr("Lag (cells)"), tr("Mean squared second difference"), tr("Samples")
    footnote = tr("H is half the slope of the fitted line.")
    rows = (
        (str(lag), f"{square:.5g}", f"{samples:,.0f}")
        for lag, square, samples in zip(*vars(roughness).values(), strict=True)
    )
    body = f"<p>{summary}</p>{_plot(roughness, *headings[:2])}{table(headings, rows)}"
    return page(title, _STYLE, f"{body}<p>{footnote} {escape(str(dem.units))}</p>")


def _plot(roughness: Roughness, x_title: str, y_title: str) -> str:
    """The points and the fit on logarithmic axes, as SVG."""
    slope, intercept = roughness.fit
    octaves = np.log2(roughness.lags)
    measured, fitted = np.log10(roughness.mean_squares), (slope * octaves + intercept) * np.log10(2)
    low, high = int(np.floor(min(*measured, *fitted))), int(np.floor(max(*measured, *fitted))) + 1
    x = np.interp(octaves, (octaves[0] - 0.3, octaves[-1] + 0.3), (80, 580))
    y, line, decades = (
        np.array(np.interp(values, (low, high), (330, 15)))
        for values in (measured, fitted, range(low, high + 1))
    )
    parts = [
        f'<path d="M80 {at:.1f}H580" stroke="#ddd"/>'
        f'<text x="72" y="{at + 4:.1f}" text-anchor="end">{10.0**power:g}</text>'
        for power, at in enumerate(decades, low)
    ]
    parts.append(
        f'<path d="M{x[0]:.1f} {line[0]:.1f}L{x[-1]:.1f} {line[-1]:.1f}" '
        'stroke="#c8562d" stroke-width="2"/>'
    )
    parts += [
        f'<circle cx="{across:.1f}" cy="{down:.1f}" r="5" fill="#2b6a8f"/>'
        f'<text x="{across:.1f}" y="350" text-anchor="middle">{lag}</text>'
        for lag, across, down in zip(roughness.lags, x, y, strict=True)
    ]
    return (
        f'<svg width="600" height="385" role="img">{"".join(parts)}'
        f'<text x="330" y="375" text-anchor="middle">{x_title}</text>'
        f'<text transform="translate(14 172) rotate(-90)" text-anchor="middle">{y_title}</text>'
        "</svg>"
    )
