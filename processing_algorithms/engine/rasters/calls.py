"""Calling GDAL so that its failures reach the user as ours."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from osgeo import gdal, osr

from ..errors import TerrainError
from ..work import Work


@contextmanager
def gdal_calls(failure: str) -> Iterator[None]:
    """GDAL's exception mode is per thread and differs between hosts, so every use sets it."""
    try:
        with gdal.ExceptionMgr(useExceptions=True), osr.ExceptionMgr(useExceptions=True):
            gdal.ErrorReset()  # or, on GDAL 3.8, an earlier failure on this thread fails an open
            yield
    except (RuntimeError, OSError) as error:
        raise TerrainError(f"{failure} {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def gdal_failures() -> Iterator[list[str]]:
    """What GDAL reports on this thread to a caller, such as QGIS, that carries on regardless."""
    failures: list[str] = []

    def keep(severity: int, _: int, text: str) -> None:
        if severity >= gdal.CE_Failure:
            failures.append(text)

    gdal.PushErrorHandler(keep)
    try:
        yield failures
    finally:
        gdal.PopErrorHandler()


@contextmanager
def despite_namesakes() -> Iterator[None]:
    """GDAL takes any .xml of a raster's name, such as a LandXML, for metadata, and fails on it."""
    with gdal.ExceptionMgr(useExceptions=False), gdal_failures():
        yield
    gdal.ErrorReset()


@contextmanager
def carrying_on(work: Work) -> Iterator[Callable[..., bool]]:
    """GDAL's progress callback. The failure that a cancel causes ends as a cancel."""

    def carry_on(fraction: float, *_: object) -> bool:
        work.report(fraction)
        return not work.is_cancelled()

    try:
        yield carry_on
    finally:
        work.check()
