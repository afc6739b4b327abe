"""Array types, and the ragged runs and column tables that let one numpy call serve many edits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # float32 or float64
Ints = NDArray[Any]
Bools = NDArray[Any]
Bits = NDArray[Any]  # uint64
Texts = NDArray[Any]
Objects = NDArray[Any]

AnyTable = TypeVar("AnyTable", bound="Table")


def run_starts(counts: Ints) -> Ints:
    """Where each run begins when runs of these lengths are laid end to end."""
    return np.cumsum(counts) - counts


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """`range(first, first + count)` for each pair, end to end."""
    values = np.repeat(firsts - run_starts(counts), counts)
    values += np.arange(len(values))
    return values


def owners(counts: Ints) -> Ints:
    """For each item of runs laid end to end, the index of its run."""
    return np.repeat(np.arange(len(counts)), counts)


def runs(keys: Ints) -> tuple[Ints, Ints]:
    """The start and length of each run of equal keys."""
    is_start = np.ones(len(keys) + 1, bool)
    is_start[1:-1] = keys[1:] != keys[:-1]
    breaks = np.flatnonzero(is_start)
    return breaks[:-1], breaks[1:] - breaks[:-1]


def distinct(keys: Ints) -> Ints:
    """The keys, sorted and without repeats. `np.unique` hashes them, which is slower."""
    ordered = np.sort(keys, axis=None)
    return ordered[runs(ordered)[0]]


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, in ascending order, with the ascending positions that hold it."""
    order = np.argsort(keys, kind="stable")
    for start, count in zip(*runs(keys[order]), strict=True):
        yield int(keys[order[start]]), order[start : start + count]


def locate(ordered: Ints, keys: Ints) -> Ints:
    """The position of each key in an ascending array, or -1."""
    if not len(ordered):
        return np.full(keys.shape, -1)
    positions = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[positions] == keys, positions, -1)


def objects(items: Iterable[Any]) -> Objects:
    """A one-dimensional object array, even if the items are arrays."""
    return np.fromiter(items, object)


def split(values: NDArray[Any], counts: Ints) -> Objects:
    """Runs laid end to end, as one view each."""
    ends = np.cumsum(counts).tolist()
    return objects(values[start:end] for start, end in zip([0, *ends], ends, strict=False))


@dataclass
class Table:
    """A dataclass whose fields are columns of equal length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self: AnyTable, rows: Ints | Bools | slice) -> AnyTable:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def put(self: AnyTable, rows: Ints | Bools, source: AnyTable) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(source, name)

    @classmethod
    def stacked(cls: type[AnyTable], tables: Sequence[AnyTable]) -> AnyTable:
        names = vars(tables[0])
        return cls(**{name: np.concatenate([vars(t)[name] for t in tables]) for name in names})
