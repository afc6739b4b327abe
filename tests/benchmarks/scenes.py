"""Exporting web scenes, and how soon their pages first show the ground."""

import time
from pathlib import Path

from support.browser import Visitor, chromium, served
from support.files import run

from .workloads import best_time, terrain


def scenes():
    print("| Scene | Export | Size | First picture |")
    with chromium() as browser, served(Path.cwd()) as host:
        for side, kind in ((1024, "html"), (4096, "html"), (1024, "json"), (4096, "json")):
            dem, name = terrain("dem.tif", side, EROSION=0.5), f"{side}{kind}"
            export = best_time(
                lambda d=dem, o=f"{name}.{kind}": run("exportscene", INPUT=d, OUTPUT=o), 2
            )
            size = sum(
                path.stat().st_size
                for path in [*Path().glob(f"{name}.*"), *Path().glob(f"{name}.tiles/*")]
            )
            size /= 2**20
            address = (
                f"{host}/{name}.html" if kind == "json" else Path(f"{name}.html").resolve().as_uri()
            )
            first = min(first_picture(browser, address) for _ in range(3))
            print(f"| {side}² as `.{kind}` | {export:.2f} s | {size:.1f} MiB | {first:.2f} s |")


def first_picture(browser, address):
    start = time.perf_counter()
    page = Visitor(browser, address).page
    page.wait_for_selector("#view[data-stride]")
    page.evaluate("document.getElementById('view').getContext('webgl2').finish()")
    elapsed = time.perf_counter() - start
    page.close()
    return elapsed
