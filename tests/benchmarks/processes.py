"""What needs a process of its own: peak memory, the command line and the desktop."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import shapely
from support import ROOT
from support.command_line import CommandLine
from support.desktop import run_in_desktop
from support.files import extent, placed, run, write_edits

from .workloads import best_time, pads, terrain

_MEASURED = """
import json, os, re, sys, time
from support.headless import start_qgis
start_qgis()
from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import Qt
from support.files import run
def memory(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
idle, start = memory("VmRSS"), time.perf_counter()
feedback, moves = QgsProcessingFeedback(), [start]
feedback.progressChanged.connect(lambda _: moves.append(time.perf_counter()), Qt.DirectConnection)
run(sys.argv[1], feedback, **json.loads(sys.argv[2]))
moves.append(time.perf_counter())
pause = max(later - earlier for earlier, later in zip(moves, moves[1:]))
print(memory("VmHWM") - idle, moves[-1] - start, pause, flush=True)
os._exit(0)
"""


def peak_memory(algorithm, given):
    """In MiB above idle, the seconds that it took, and the most between steps of progress."""
    script = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n{_MEASURED}"
    command = [sys.executable, "-c", script, algorithm, json.dumps(given)]
    return tuple(
        map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
    )


def memory():
    edits = write_edits("e.gpkg", [placed(shapely.Point(11_500, 11_500).buffer(11_300, 500))])
    edit = {"INPUT": "dem.tif", "EDITS": edits, "WIDTH": 100, "OUTPUT": "out.tif"}
    size = {"EXTENT": extent(23_000, 23_000), "PIXEL_SIZE": 1, "SEED": 1, "OUTPUT": "dem.tif"}
    jobs = {
        "generate by faulting": ("fractaldem", {**size, "METHOD": "faulting"}),
        "generate": ("fractaldem", size),
        "level": ("editdem", {**edit, "HEIGHT": 500}),
        "median": ("editdem", {**edit, "TARGET": "median"}),
        "offset, with side slopes": (
            "editdem",
            {**edit, "TARGET": "offset", "HEIGHT": 20, "TRANSITION": "slope"},
        ),
        "balance": ("editdem", {**edit, "TARGET": "balance"}),
        "interpolate": ("editdem", {**edit, "TARGET": "interpolate"}),
        "fractal_fill": ("editdem", {**edit, "TARGET": "fractal_fill"}),
        "smooth": ("editdem", {**edit, "TARGET": "smooth"}),
        "mean, tilted, with a report": (
            "editdem",
            {**edit, "TARGET": "mean", "GRADE": 1, "REPORT": "report.gpkg"},
        ),
    }
    print("| 23000² | Peak above idle (goal: under 500 MiB) | Time |")
    for name, (algorithm, given) in jobs.items():
        if name != "generate" and not re.search(os.environ.get("PARTS", ""), name):
            continue
        Path(given["OUTPUT"]).unlink(missing_ok=True)
        print(
            "| {} | {:.0f} MiB | {:.1f} s |".format(name, *peak_memory(algorithm, given)),
            flush=True,
        )


def interfaces():
    qgis, dem = CommandLine("."), terrain("dem.tif", 2048)
    edits = pads("pads.gpkg", 300, 2048)
    lakes = {"TARGET": "rim_min", "WIDTH": 0, "REPORT": "levels.gpkg"}
    jobs = {
        "fractaldem": {"EXTENT": extent(2048, 2048), "PIXEL_SIZE": 1, "OUTPUT": "out.tif"},
        "editdem": {"INPUT": dem, "EDITS": edits, **lakes, "OUTPUT": "out.tif"},
        "Flatten lakes": {
            "dem": dem,
            "lakes": edits,
            "flattened": "out.tif",
            "levels": "levels.gpkg",
        },
        "measureroughness": {"INPUT": dem},
        "refinedem": {"INPUT": dem, "FACTOR": 2, "OUTPUT": "out.tif"},
    }
    start = best_time(lambda: qgis.call("list"))
    print(f"| 2048² | `processing.run` | `qgis_process` (which takes {start:.1f} s to list) |")
    for name, given in jobs.items():
        inside = best_time(lambda n=name, g=given: run(n, **g))
        outside = best_time(lambda n=name, g=given: qgis.run(n, **g), 2)
        print(f"| {name} | {inside:.2f} s | {outside:.2f} s |", flush=True)


def desktop():
    for part in os.environ.get("PARTS", "warm_up start_up live live_network site view3d").split():
        done = run_in_desktop(Path.cwd(), "benchmarks.in_desktop", part, Path.cwd())
        lines = done.stdout.splitlines()
        print(
            "\n".join(line for line in lines if line.startswith("|") or done.returncode), flush=True
        )
