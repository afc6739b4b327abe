"""Writes the manual's pictures: the figures here, and the screenshots in the desktop."""

import os
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
import shapely
from support import ROOT
from support.arrays import centres, edited
from support.browser import Visitor, chromium
from support.desktop import run_in_desktop
from support.files import extent, read_dem, run
from support.headless import start_qgis
from support.relief import pyplot, save_side_by_side
from terrain_smith.processing_algorithms.engine.fractal.settings import METHOD

IMAGES = ROOT / "docs" / "images"


def methods():
    given = {"EXTENT": extent(400, 400), "PIXEL_SIZE": 1, "MAX_HEIGHT": 45, "SEED": 3}
    ways = {name: {"METHOD": name} for name in METHOD.options}
    ways |= {f"STYLE={name}": {"STYLE": name} for name in ("ridged", "island")}
    panels = {
        name: read_dem(run("fractaldem", **given, **way, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"])
        for name, way in ways.items()
    }
    save_side_by_side(IMAGES / "methods.jpg", panels, columns=3, inches=3.4)


def erosion():
    given = {"EXTENT": extent(6000, 6000), "PIXEL_SIZE": 10, "MAX_HEIGHT": 700, "SEED": 4}
    panels = {
        f"STRENGTH={strength}": read_dem(
            run("fractaldem", **given, EROSION=strength, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
        )
        / 10
        for strength in (0, 0.5, 1)
    }
    save_side_by_side(IMAGES / "erosion.jpg", panels, columns=3, inches=4.4)


def transitions():
    x, _ = centres((400, 1000))
    x = x / 10
    ground = 0.2 * x + 0.7 * np.sin(x / 4)
    figure, axes = pyplot.subplots(3, figsize=(8, 5.4), layout="constrained")
    for axis, name in zip(axes, ("blend", "smooth", "slope"), strict=True):
        settings = {"height": 10, "width": 20, "transition": name}
        after = edited(ground, [shapely.box(30, -50, 70, 90)], (0.1, 0.1), **settings)[200]
        along, before = x[200], ground[200]
        axis.fill_between(along, np.minimum(before, after), -1, color="#ece0c8")
        axis.fill_between(along, before, after, after > before, color="#8db4e6", label="fill")
        axis.fill_between(along, before, after, after < before, color="#f0a398", label="cut")
        axis.plot(along, before, "--", color="#555", lw=1, label="ground")
        axis.plot(along, after, color="black", lw=1.4, label="result")
        spans = {"footprint": (30, 70)} | ({} if name == "slope" else {"WIDTH": (70, 90)})
        for text, (start, end) in spans.items():
            axis.annotate("", (start, 1), (end, 1), arrowprops={"arrowstyle": "<->"})
            axis.text((start + end) / 2, 1.8, text, ha="center")
        if name == "slope":
            for place in np.flatnonzero(after != before)[[0, -1]]:
                point = along[place], before[place]
                line = {"arrowstyle": "-"}
                axis.annotate("daylight", point, (point[0] - 9, point[1] + 4), arrowprops=line)
        axis.set_title(f"TRANSITION={name}", loc="left", family="monospace")
        axis.set(xlim=(0, 100), ylim=(-1, 22))
        axis.set_axis_off()
    axes[0].legend(ncols=4, loc="upper left", frameon=False)
    figure.savefig(IMAGES / "transitions.png", dpi=100)


def scenes(folder):
    """The site is the one that the screenshots leave in the folder."""
    given = {"EXTENT": extent(10240, 10240), "PIXEL_SIZE": 10, "MAX_HEIGHT": 1400, "SEED": 4}
    run("fractaldem", **given, EROSION=0.6, OUTPUT=f"{folder}/land.tif")
    run("exportscene", INPUT=f"{folder}/land.tif", OUTPUT=f"{folder}/land.html")
    site = {"INPUT": f"{folder}/Valley.tif", "BEFORE": str(ROOT / "resources/sample/valley.tif")}
    run("exportscene", **site, OUTPUT=f"{folder}/site.html")

    def visit(name, size, place, wheel):
        page, (width, height) = Path(folder, f"{name}.html").as_uri(), size
        visitor = Visitor(browser, page, {"viewport": {"width": width, "height": height}})
        visitor.settle()
        visitor.page.mouse.move(place[0] * width, place[1] * height)
        visitor.page.mouse.wheel(0, -wheel)
        visitor.settle()
        return visitor

    with chromium() as browser:
        visitor = visit("site", (1100, 620), (0.55, 0.47), 500)
        visitor.page.click("#cutFill")
        visitor.read(600, 280)
        visitor.page.screenshot(path=IMAGES / "scene.jpg", quality=88)
        panels = []
        for name, place, wheel in (("land", (0.5, 0.45), 500), ("site", (0.53, 0.47), 700)):
            visitor = visit(name, (800, 520), place, wheel)
            bare = "body * { visibility: hidden } body canvas { visibility: visible }"
            panels.append(pyplot.imread(BytesIO(visitor.page.screenshot(style=bare)))[..., :3])
    gap = np.ones((520, 8, 3))
    picture = np.hstack([panels[0], gap, panels[1]])
    pyplot.imsave(IMAGES / "overview.jpg", picture, pil_kwargs={"quality": 88})


start_qgis()
IMAGES.mkdir(parents=True, exist_ok=True)
methods()
erosion()
transitions()
with tempfile.TemporaryDirectory() as folder:
    done = run_in_desktop(folder, "tools.screenshots", IMAGES, folder)
    print(done.stdout, flush=True)
    scenes(folder)
os._exit(done.returncode)
