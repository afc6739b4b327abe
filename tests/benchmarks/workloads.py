"""The benchmarks' inputs, and how they are timed."""

import shutil
import time
from pathlib import Path

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay
from support.files import EAST, NORTH, extent, placed, run, write_edits
from support.shapes import pad, shore

SIDE = 8192


def best_time(action, repeats=3, output=None):
    """In seconds. An earlier output is removed first, so that no run pays for deleting it."""
    times = []
    for _ in range(repeats):
        if output:
            Path(output).unlink(missing_ok=True)
            shutil.rmtree(f"{output}.patches", ignore_errors=True)
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def terrain(path, side=SIDE, relief=None, **options):
    size = {"EXTENT": extent(side, side), "PIXEL_SIZE": 1, "MAX_HEIGHT": relief or side / 25}
    return run("fractaldem", **size, SEED=1, OUTPUT=str(path), **options)["OUTPUT"]


def pad_shapes(count, side=SIDE, random=None):
    random = random or np.random.default_rng(1)
    return [
        placed(pad(random, *random.uniform(0, side, 2), *random.uniform(10, 30, 2)))
        for _ in range(count)
    ]


def pads(path, count=10_000, side=SIDE):
    random = np.random.default_rng(1)
    return write_edits(
        path, pad_shapes(count, side, random), z=random.uniform(50, 250, count).tolist()
    )


def lake(path, vertices=20_000, side=SIDE):
    outline = shore(
        np.random.default_rng(2), side / 2, side / 2, side / (3 * np.pi) ** 0.5, vertices
    )
    return write_edits(path, [placed(outline)], z=[120.0])


def road(length=10_000, side=SIDE):
    """Winding across the DEM, with a vertex about every five cells."""
    along = np.linspace(0, 1, length // 5)
    path = np.column_stack(
        [along, 0.55 * along + 0.06 * np.sin(25 * along) + 0.008 * np.sin(130 * along)]
    )
    path *= length / shapely.LineString(path).length
    return shapely.LineString(path + (side - path.max(axis=0)) / 2)


def draped_road(path, ground):
    """Two units above the ground's running mean."""
    line = shapely.get_coordinates(road())
    along = ground[(SIDE - line[:, 1]).astype(int), line[:, 0].astype(int)]
    heights = np.convolve(np.pad(along, 40, "edge"), np.ones(81) / 81, "valid") + 2
    return write_edits(path, [placed(shapely.LineString(np.column_stack([line, heights])))])


def network(count=10_000, side=SIDE):
    """A tree of winding reaches of eight edges each, which meet end to end."""
    random = np.random.default_rng(3)
    nodes = random.uniform(0.01 * side, 0.99 * side, (count + 1, 2))
    first, second = (
        Delaunay(nodes).simplices[:, [[0, 1, 2], [1, 2, 0]]].transpose(1, 0, 2).reshape(2, -1)
    )
    lengths = np.hypot(*(nodes[first] - nodes[second]).T)
    tree = minimum_spanning_tree(coo_matrix((lengths, (first, second)), (count + 1,) * 2)).tocoo()
    start, end = (nodes[ends] @ [1, 1j] for ends in (tree.row, tree.col))
    along = np.linspace(0, 1, 9) + 1j * np.pad(random.normal(0, 0.04, (count, 7)), ((0, 0), (1, 1)))
    points = start[:, None] + (end - start)[:, None] * along
    points[:, -1] = end
    return np.stack([points.real, points.imag], axis=2)


def draped_network(path, ground, count=10_000, **columns):
    """With Z at an even grade between the ground at each reach's ends."""
    xy = network(count, len(ground))
    col, row = xy[:, [0, -1]].astype(int).T
    z = np.linspace(*ground[len(ground) - 1 - row, col].astype(float), 9).T
    lines = shapely.linestrings(np.dstack([xy + np.array([EAST, NORTH]), z]))
    return write_edits(path, lines, z=z.mean(axis=1).tolist(), **columns)


def buildings(path, count=10_000, side=SIDE):
    """Turned terraces of ten houses, each sharing a wall with the next, of differing heights."""
    random, houses = np.random.default_rng(4), []
    for _ in range(count // 10):
        walls, depth = np.append(0, random.uniform(6, 14, 10).cumsum()), random.uniform(9, 16)
        terrace = shapely.GeometryCollection([*shapely.box(walls[:-1], 0, walls[1:], depth)])
        terrace = shapely.affinity.rotate(terrace, random.uniform(0, 180))
        houses += shapely.affinity.translate(terrace, *random.uniform(0, side, 2)).geoms
    return write_edits(path, [*map(placed, houses)], z=random.uniform(5, 20, count).tolist())
