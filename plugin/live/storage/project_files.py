"""Where new files go, and bringing them beside the project once it is saved."""

from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from qgis.core import (
    QgsProject,
    QgsProviderRegistry,
)

from ....processing_algorithms.engine.errors import TerrainError
from ....processing_algorithms.engine.folders import can_write_in
from ....processing_algorithms.layers.loading import path_of
from ....processing_algorithms.resources import ROOT
from ..design.edit_layers import own_layers
from .folders import profile_folder, unused_name


def folder_for_new_files(project: QgsProject) -> Path:
    """The project's folder, or the user's profile until the project has one that can be written."""
    home = project.absolutePath()
    # The plugin's own folder, where the sample project is, does not survive an update.
    is_usable = (
        home and ROOT.resolve() not in Path(home).resolve().parents and can_write_in(Path(home))
    )
    folder = Path(home) if is_usable else profile_folder("files")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def save_own_layers() -> None:
    """Any other layer is for its user to save."""
    failed = [each for each in own_layers() if each.isModified() and not each.commitChanges(False)]
    if failed:
        raise TerrainError(" ".join(error for each in failed for error in each.commitErrors()))


def bring_to_project(project: QgsProject) -> None:
    """Points layers that are in the profile at copies beside the project.

    The originals stay, as another project may have been saved with them.
    """
    interim, copies = profile_folder("files"), dict[Path, Path]()
    # Looked up one by one, since moving a DEM replaces the layers of its preview.
    for layer in filter(None, map(project.mapLayer, [*project.mapLayers()])):
        old = Path(path_of(layer))
        if old.parent != interim or layer.isModified() or not layer.isValid():
            continue
        if (home := folder_for_new_files(project)) == interim:
            break
        if old not in copies:
            copies[old] = unused_name(home, old.stem, old.suffix)
            try:
                _copy_file(old, copies[old])
            except (OSError, sqlite3.Error) as error:
                copies[old].unlink(missing_ok=True)
                raise TerrainError(f"{copies[old]}: {error}") from None
        registry, provider = QgsProviderRegistry.instance(), layer.providerType()
        parts = {**registry.decodeUri(provider, layer.source()), "path": str(copies[old])}
        crs, was_editable = layer.crs(), layer.isEditable() and layer.rollBack()
        layer.setDataSource(registry.encodeUri(provider, parts), layer.name(), provider)
        layer.setCrs(crs)
        if was_editable:
            layer.startEditing()


def _copy_file(old: Path, new: Path) -> None:
    if old.suffix != ".gpkg":
        shutil.copyfile(old, new)
        return
    # Unlike copying the file, this includes what is still in SQLite's journal.
    with closing(sqlite3.connect(old)) as source, closing(sqlite3.connect(new)) as copy:
        source.backup(copy)
