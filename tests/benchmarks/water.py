"""Drainage and erosion, beside compiled peers."""

from support.files import run

from .peers import library_time
from .processes import peak_memory
from .workloads import best_time, terrain

DRAINED = {"PONDING": "ponds.tif", "ACCUMULATION": "areas.tif"}


def water():
    print("| Job | Ours | Peer | Ratio | Goal |")
    for side in (1000, 4096):
        dem = terrain(f"{side}.tif", side)
        ours = best_time(lambda dem=dem: run("drainage", INPUT=dem, **DRAINED), 5)
        peer, _ = library_time("richdem", 3, dem)
        print(f"| `drainage`, {side}² | {ours:.2f} s | {peer:.2f} s | {peer / ours:.1f}x | 2x |")
    peer, _ = library_time("fastscapelib", 1, terrain("1024.tif", 1024))
    for side in (1024, 4096):
        ours = best_time(lambda n=side: run("erodedem", INPUT=f"{n}.tif", SEED=1, OUTPUT="e.tif"))
        scaled = peer * (side / 1024) ** 2
        print(
            f"| `erodedem`, {side}² | {ours:.2f} s | {scaled:.1f} s | {scaled / ours:.1f}x | 10x |"
        )


def water_memory():
    print("| 8192² | Bytes a cell (goal: under 40) | Time |")
    dem = terrain("large.tif", HURST=0.5)
    for name, given in (
        ("drainage", {**DRAINED, "BEFORE": dem}),
        ("erodedem", {"OUTPUT": "e.tif"}),
    ):
        mebibytes, seconds, _ = peak_memory(name, {"INPUT": dem, **given})
        print(f"| `{name}` | {mebibytes * 2**20 / 8192**2:.0f} | {seconds:.1f} s |")
