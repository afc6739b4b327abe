"""Outputs appear whole or not at all: they are made in a folder beside their place, then moved."""

from __future__ import annotations

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ..errors import TerrainError
from ..translation import tr

_SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".aux")
# Other datasets of the same stem may own a file like this, so only these formats' are theirs.
_STEM_SIDECARS = {
    ".asc": (".prj",),
    ".bil": (".prj", ".stx"),
    ".img": (".rrd", ".ige"),
    ".sdat": (".prj",),
    ".shp": (".prj", ".qix", ".sbn", ".sbx"),
}
PATCH_FOLDER_SUFFIX = ".patches"


def cannot_write(path: Path) -> str:
    return tr("“{path}” cannot be written:").format(path=path)


class Staging:
    """The outputs of one job. Nothing outside its own folders changes before `publish`."""

    def __init__(self, *inputs: Callable[[], Iterable[str]]) -> None:
        """Each input lists its files. For a mosaic that is slow, so it is asked only if needed."""
        self._inputs = cache(lambda: {_identity(Path(f)) for files in inputs for f in files()})
        self._folders: dict[Path, Path] = {}

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def place_for(self, destination: str, size: int = 0) -> Path:
        """Where to write a file of about this many bytes. All beside it is published with it."""
        path = Path(destination).resolve()
        if self._is_input(path):
            raise _overwrites_input(path)
        if path in self._folders:
            raise TerrainError(tr("Two outputs are both named “{path}”.").format(path=path))
        with file_calls(path):
            if path.is_dir():
                raise IsADirectoryError(tr("It is a folder."))
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(tr("It is read-only."))
            self._folders[path] = Path(tempfile.mkdtemp(prefix=".terrain-smith-", dir=path.parent))
            if size > (free := shutil.disk_usage(path.parent).free):
                raise OSError(
                    tr("It needs {size:,.0f} MB and the disk has {free:,.0f} MB free.").format(
                        size=size / 1e6, free=free / 1e6
                    )
                )
        return self._folders[path] / path.name

    def publish(self) -> None:
        moves = {path: self._moves(path, folder) for path, folder in self._folders.items()}
        undo: list[tuple[Path, Path]] = []
        try:
            for path, files in moves.items():
                with file_calls(path):
                    self._replace(path, files, undo)
        except TerrainError:
            for moved, back in reversed(undo):
                os.replace(moved, back)
            raise

    def _moves(self, path: Path, folder: Path) -> list[Path]:
        """The staged files that need moving."""
        files = []
        for staged in folder.iterdir():
            final = path.with_name(staged.name)
            is_shared = final.suffix == ".prj" and path.suffix != ".shp" and _has_shapefile(path)
            if not (self._holds_input(final) or (is_shared and final.exists())):
                files.append(staged)
            elif final.is_dir() or not filecmp.cmp(staged, final, shallow=False):
                raise _overwrites_input(final)
        return files

    def _replace(self, path: Path, files: list[Path], undo: list[tuple[Path, Path]]) -> None:
        """Sets the old files aside, so that a failure part way can put them back."""
        aside = Path(tempfile.mkdtemp(dir=self._folders[path]))
        old = {path.with_name(path.name + end) for end in (*_SIDECARS, PATCH_FOLDER_SUFFIX)}
        if path.suffix == ".shp" or not _has_shapefile(path):
            old |= {path.with_suffix(end) for end in _STEM_SIDECARS.get(path.suffix.lower(), ())}
        old |= {path.with_name(staged.name) for staged in files}
        moves = [(f, aside / f.name) for f in old if f.exists() and not self._holds_input(f)]
        for origin, target in [*moves, *((f, path.with_name(f.name)) for f in files)]:
            os.replace(origin, target)
            undo.append((target, origin))

    def _is_input(self, path: Path) -> bool:
        return path.exists() and _identity(path) in self._inputs()

    def _holds_input(self, path: Path) -> bool:
        return any(map(self._is_input, path.iterdir() if path.is_dir() else [path]))


def _has_shapefile(path: Path) -> bool:
    return path.with_suffix(".shp").exists()


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino or hash(path.resolve())


def _overwrites_input(path: Path) -> TerrainError:
    return TerrainError(
        tr(
            "The output would overwrite “{path}”, which an input depends on. "
            "Give the output another name."
        ).format(path=path)
    )


@contextmanager
def file_calls(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TerrainError(f"{cannot_write(path)} {error.strerror or error}") from None
