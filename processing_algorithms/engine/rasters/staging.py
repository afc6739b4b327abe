"""Outputs appear whole or not at all: they are made in a folder beside their place, then moved."""

from __future__ import annotations

import filecmp
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..errors import CancelledError, TerrainError
from ..folders import HeldFolder
from ..translation import tr

_SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".aux")
# Other datasets of the same stem may own a file like this, so only these formats' are theirs.
_STEM_SIDECARS = {
    ".asc": (".prj",),
    ".bil": (".prj", ".stx"),
    ".flt": (".prj", ".stx"),
    ".img": (".rrd", ".ige"),
    ".sdat": (".prj",),
    ".shp": (".prj", ".qix", ".sbn", ".sbx"),
}
PATCH_FOLDER_SUFFIX = ".patches"
_PREFIX = ".terrain-smith-"
_UNLOCKING_TRIES, _UNLOCKING_PAUSE = 6, 0.05  # seconds; a map that is being drawn soon lets go
_TIDYING_TIME = 0.2  # in seconds; after a cancel, gigabytes go on being deleted unseen


def cannot_write(path: Path) -> str:
    return tr("“{path}” cannot be written:").format(path=path)


def is_locked(path: Path) -> bool:
    """Windows cannot replace a file that is open, nor even give it the name that it has."""
    try:
        path.rename(path)
    except OSError:
        return path.exists()
    return False


class Staging:
    """The outputs of one job. Nothing outside its own folders changes before `publish`."""

    def __init__(self, *inputs: Callable[[], Iterable[str]]) -> None:
        """Each input lists its files. For a mosaic that is slow, so it is asked only if needed."""
        self._inputs = cache(lambda: {_identity(Path(f)) for files in inputs for f in files()})
        self._folders: dict[Path, HeldFolder] = {}
        self._commits: list[Callable[[], None]] = []

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        tidying = threading.Thread(target=self._tidy)
        tidying.start()
        tidying.join(_TIDYING_TIME if error is CancelledError else None)

    def _tidy(self) -> None:
        for folder in self._folders.values():
            folder.remove()

    def place_for(self, destination: str, size: int = 0) -> Path:
        """Where to write a file of about this many bytes. All beside it is published with it."""
        path = Path(destination).resolve()
        if self._is_input(path):
            raise _overwrites_input(path)
        if path in self._folders:
            raise TerrainError(tr("Two outputs are both named “{path}”.").format(path=path))
        with file_calls(path):
            _check_replaceable(path)
            for left_over in HeldFolder.abandoned(path.parent, _PREFIX):
                left_over.remove()
            self._folders[path] = HeldFolder.new(path.parent, _PREFIX)
            if size > (free := shutil.disk_usage(path.parent).free):
                raise OSError(
                    tr("It needs {size:,.0f} MB and the disk has {free:,.0f} MB free.").format(
                        size=size / 1e6, free=free / 1e6
                    )
                )
        return self._folders[path].path / path.name

    def write_text(self, destination: str, text: str) -> None:
        path = Path(destination)
        with file_calls(path):
            (self.place_of(path) or self.place_for(destination)).write_text(text, encoding="utf-8")

    def place_of(self, destination: Path) -> Path | None:
        """Where another output is writing that file, if one is."""
        folder = self._folders.get(destination.resolve())
        return folder.path / destination.resolve().name if folder else None

    def end_with(self, commit: Callable[[], None]) -> None:
        """A last step of publishing that cannot be undone. If it fails, the files go back."""
        self._commits.append(commit)

    def publish(self) -> None:
        """The old files are set aside under a name that is never tidied, until all is in place."""
        moves = {path: self._moves(path, folder.path) for path, folder in self._folders.items()}
        asides = {
            path: path.with_name(f"Earlier {folder.path.name.removeprefix(_PREFIX)}")
            for path, folder in self._folders.items()
        }
        undo: list[tuple[Path, Path]] = []
        try:
            for path, files in moves.items():
                with file_calls(path):
                    self._replace(path, files, asides[path], undo)
            for commit in self._commits:
                commit()
        except BaseException as error:
            _roll_back(undo, [*asides.values()], error)
            raise
        for aside in asides.values():
            shutil.rmtree(aside, ignore_errors=True)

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

    def _replace(
        self, path: Path, files: list[Path], aside: Path, undo: list[tuple[Path, Path]]
    ) -> None:
        aside.mkdir()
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


def _check_replaceable(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(tr("It is a folder."))
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(tr("It is read-only."))
    for _ in range(_UNLOCKING_TRIES):
        if not is_locked(path):
            return
        time.sleep(_UNLOCKING_PAUSE)
    raise PermissionError(tr("It is in use. Close it, or give the output another name."))


def _roll_back(undo: list[tuple[Path, Path]], asides: list[Path], cause: BaseException) -> None:
    for moved, back in reversed(undo):
        with suppress(OSError):
            os.replace(moved, back)
    for aside in asides:
        with suppress(OSError):
            aside.rmdir()
    if kept := [str(aside) for aside in asides if aside.exists()]:
        raise TerrainError(
            tr("{cause} The earlier files could not be put back, and are in: {folders}").format(
                cause=cause, folders=", ".join(kept)
            )
        )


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
