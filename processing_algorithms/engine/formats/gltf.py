"""Writing binary glTF 2.0."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..work import Work
from .model import Model

_COMPONENTS = {"int8": 5120, "uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
_VERTICES, _INDICES = 34962, 34963
EARTH = {"pbrMetallicRoughness": {"baseColorFactor": [0.42, 0.45, 0.3, 1], "metallicFactor": 0}}


class Glb:
    """One mesh of one primitive, whose arrays are added in turn."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._views: list[dict[str, Any]] = []
        self._accessors: list[dict[str, Any]] = []

    def add(self, values: NDArray[Any], *, has_bounds: bool = False) -> int:
        """Indices, or a row for each vertex. Returns the accessor."""
        data, is_indices = values.tobytes(), values.ndim == 1
        view = {"buffer": 0, "byteOffset": sum(map(len, self._chunks)), "byteLength": len(data)}
        self._views.append({**view, "target": _INDICES if is_indices else _VERTICES})
        self._chunks.append(data + bytes(-len(data) % 4))
        accessor = {
            "bufferView": len(self._views) - 1,
            "componentType": _COMPONENTS[values.dtype.name],
            "count": len(values),
            "type": "SCALAR" if is_indices else f"VEC{values.shape[1]}",
        }
        if has_bounds:
            accessor |= {
                "min": [float(v.min()) for v in values.T],
                "max": [float(v.max()) for v in values.T],
            }
        self._accessors.append(accessor)
        return len(self._accessors) - 1

    def packed(self, primitive: dict[str, Any], node: dict[str, Any]) -> bytes:
        size = sum(map(len, self._chunks))
        document = {
            "asset": {"version": "2.0", "generator": "Terrain Smith"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0, **node}],
            "meshes": [{"primitives": [{**primitive, "material": 0}]}],
            "materials": [EARTH],
            "accessors": self._accessors,
            "bufferViews": self._views,
            "buffers": [{"byteLength": size}],
        }
        text = json.dumps(document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON")
        return b"".join([head, text, struct.pack("<I4s", size, b"BIN\0"), *self._chunks])


def write_glb(model: Model, path: Path, work: Work) -> None:
    """In metres, with Y up. Vertices are single precision, so they count from the node's place."""
    east, north, up = model.faces.vertices * (model.unit.metres or 1)
    axes, glb = (east, up, -north), Glb()
    middle = [round(float(values.min() + values.max()) / 2) for values in axes]
    positions = np.empty((len(up), 3), "<f4")
    for column, values, origin in zip(positions.T, axes, middle, strict=True):
        column[:] = values - origin
    primitive = {
        "attributes": {"POSITION": glb.add(positions, has_bounds=True)},
        "indices": glb.add(model.faces.corners.astype("<u4").T.ravel()),
    }
    work.check()
    extras = {"extras": {"crs": f"EPSG:{model.epsg}"}} if model.epsg else {}
    path.write_bytes(glb.packed(primitive, {"name": model.name, "translation": middle, **extras}))
