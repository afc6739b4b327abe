"""Seeded awkward shapes."""

import numpy as np
import shapely
from shapely import affinity

KINDS = ("pad", "star", "holed", "sliver", "speck", "parts", "huge", "shore")


def star(random, x, y, radius, points):
    angles = (np.arange(points) + random.uniform(0.1, 0.9, points)) * 2 * np.pi / points
    radii = radius * random.uniform(0.3, 1, points)
    return shapely.Polygon(
        np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])
    )


def shore(random, x, y, radius, points):
    """A fractal outline."""
    waves = np.arange(2, points // 2)
    spectrum = waves**-1.35 * np.exp(2j * np.pi * random.random(len(waves)))
    wobble = np.fft.irfft(np.concatenate([[0, 0], spectrum]), points)
    outline = (
        radius
        * (1 + 0.08 * wobble / wobble.std())
        * np.exp(2j * np.pi * np.arange(points) / points)
    )
    return shapely.Polygon(np.column_stack([x + outline.real, y + outline.imag]))


def pad(random, x, y, width, height):
    box = shapely.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return affinity.rotate(box, random.uniform(0, 180))


def shape_of(kind, random, width, height):
    """Somewhere on, across or just off a rectangle from (0, 0)."""
    x, y = random.uniform(-0.1, 1.1, 2) * (width, height)
    size = random.uniform(0.08, 0.4) * min(width, height)
    return {
        "pad": lambda: pad(random, x, y, size, size * random.uniform(0.3, 2)),
        "star": lambda: star(random, x, y, size, random.integers(5, 30)),
        "holed": lambda: pad(random, x, y, 2 * size, 2 * size) - star(random, x, y, size * 0.8, 9),
        "sliver": lambda: pad(random, x, y, 4 * size, size / 300),
        "speck": lambda: pad(random, x, y, size / 100, size / 100),
        "parts": lambda: star(random, x, y, size, 6) | star(random, x + 2 * size, y, size, 7),
        "huge": lambda: pad(random, x, y, 3000 * size, size),
        "shore": lambda: shore(random, x, y, size, 400),
    }[kind]()
