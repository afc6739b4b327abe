"""Runs the benchmarks that are named, or all of them, in a scratch folder."""

import os
import sys
import tempfile

import support  # noqa: F401
from support.headless import start_qgis

start_qgis()

from . import (  # noqa: E402
    accuracy,
    cancelling,
    crowds,
    designs,
    grading,
    handover,
    networks,
    peers,
    processes,
    scenes,
    water,
)

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        accuracy.hurst,
        *(peers.editing, peers.generating),
        *(grading.slopes, grading.targets, grading.growth, grading.sources, grading.mosaic),
        *(networks.networks, networks.network_slopes, networks.small_footprints),
        *(designs.roads, designs.settings),
        *(water.water, water.water_memory),
        *(handover.surveys, handover.documents),
        scenes.scenes,
        crowds.crowds,
        cancelling.cancelling,
        *(processes.memory, processes.interfaces, processes.desktop),
    )
}

for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        BENCHMARKS[name]()
        print(flush=True)
os._exit(0)  # QGIS is not torn down in order at the interpreter's exit
