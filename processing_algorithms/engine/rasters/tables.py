"""Vector outputs, which are drafted in memory because many drivers ignore a write that fails."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from osgeo import gdal, ogr

from ..errors import TerrainError
from ..translation import tr
from .calls import gdal_calls
from .staging import cannot_write

_CHUNK = 1 << 22  # in bytes


class Draft:
    """A vector dataset in GDAL's memory, on its way to a file or to a table in one."""

    def __init__(self, destination: Path, *, is_table: bool) -> None:
        self._destination, self._folder = destination, f"/vsimem/{secrets.token_hex(8)}"
        self.path = f"{self._folder}/{'table.gpkg' if is_table else destination.name}"

    def __enter__(self) -> Draft:
        gdal.Mkdir(self._folder, 0o755)
        return self

    def __exit__(self, *_: object) -> None:
        gdal.RmdirRecursive(self._folder)

    def save_in(self, folder: Path) -> None:
        with gdal_calls(cannot_write(self._destination)):
            for name in gdal.ReadDirRecursive(self._folder):
                if not name.endswith("/"):
                    _copy(f"{self._folder}/{name}", folder / PurePosixPath(name))

    def replace_table(self, table: str, geometry_column: str) -> None:
        """Copies it in under another name, so that one small transaction can swap the two.

        After a large commit fails, GDAL would give the old table the new one's count of rows.
        """
        interim = f"terrain_smith_{secrets.token_hex(4)}"
        try:
            with self._transaction() as database, gdal.OpenEx(self.path) as draft:
                rows, options = draft.GetLayer(0), [f"GEOMETRY_NAME={geometry_column or 'geom'}"]
                copy = database.CreateLayer(
                    interim, rows.GetSpatialRef(), rows.GetGeomType(), options
                )
                copy.CreateFields(rows.schema)
                for row in rows:  # CopyLayer has transactions of its own
                    feature = ogr.Feature(copy.GetLayerDefn())
                    feature.SetFrom(row)
                    copy.CreateFeature(feature)
            with self._transaction() as database:
                _drop(database, table)
                database.GetLayerByName(interim).Rename(table)
        except TerrainError:
            with suppress(TerrainError), self._transaction() as database:
                _drop(database, interim)
            raise

    @contextmanager
    def _transaction(self) -> Iterator[gdal.Dataset]:
        with (
            gdal_calls(cannot_write(self._destination)),
            ogr.ExceptionMgr(useExceptions=True),
            gdal.OpenEx(str(self._destination), gdal.OF_VECTOR | gdal.OF_UPDATE) as database,
        ):
            database.StartTransaction(force=True)
            yield database
            database.CommitTransaction()


def _drop(database: gdal.Dataset, table: str) -> None:
    names = [name.lower() for name in _layer_names(database)]
    if table.lower() in names:
        database.DeleteLayer(names.index(table.lower()))


def check_holds_only(path: Path, table: str) -> None:
    """Refuses to replace a GeoPackage that has other layers."""
    with gdal_calls(cannot_write(path)):
        if path.suffix.lower() != ".gpkg" or not gdal.IdentifyDriver(str(path)):
            return
        with gdal.OpenEx(str(path)) as existing:
            names = {*_layer_names(existing)} - {"layer_styles"}
            if existing.RasterCount or existing.GetSubDatasets() or names - {table}:
                raise FileExistsError(tr("It holds other layers, which would be lost."))


def _layer_names(dataset: gdal.Dataset) -> list[str]:
    return [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]


def _copy(in_memory: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    source = gdal.VSIFOpenL(in_memory, "rb")
    try:
        with path.open("wb") as file:
            while chunk := gdal.VSIFReadL(1, _CHUNK, source):
                file.write(chunk)
    finally:
        gdal.VSIFCloseL(source)
