"""A setting: what it is called, what it may be, and how a value typed for it is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import typed_numbers
from .errors import TerrainError
from .limits import MAX_NUMBER
from .translation import tr

_READERS = {": 1": typed_numbers.run_per_rise, "%": typed_numbers.percent}  # by unit


@dataclass(frozen=True)
class Setting:
    """A number within a range, or one of some options. A default of None means "not set"."""

    name: str
    label: str
    help: str
    default: float | str | None = None
    options: Mapping[str, str] = field(default_factory=dict, hash=False)  # with their labels
    minimum: float = -MAX_NUMBER
    maximum: float = MAX_NUMBER
    unit: str = ""  # "height" and "length" stand for the DEM's units
    is_whole: bool = False
    is_advanced: bool = False
    field_name: str = ""  # where a feature may hold its own value
    applies: Callable[[Any], bool] = lambda choices: True  # given the choices made with it
    serves: str = ""  # what it applies to, if it is a fault to set it for anything else

    @property
    def column(self) -> str:
        return self.name.lower()

    @property
    def symbol(self) -> str:
        """Of its unit; empty if that depends on the DEM."""
        return "" if self.unit in ("height", "length") else self.unit

    def parse(self, value: object) -> float | str | None:
        """The value as the engine takes it, or None if it is blank. Never guesses."""
        if isinstance(value, str):
            value = value.strip().replace("\N{MINUS SIGN}", "-")
        if value is None or value == "":
            return None
        return self._option(str(value)) if self.options else self._number(value)

    def resolve(self, value: object) -> Any:
        """As `parse`, but with the default for a blank, and errors that name the setting."""
        try:
            parsed = self.parse(value)
        except TerrainError as error:
            raise TerrainError(f"{self.name}: {error}") from None
        return self.default if parsed is None else parsed

    def _option(self, text: str) -> str:
        for option, label in self.options.items():
            if text.casefold() in (option, label.casefold()):
                return option
        raise TerrainError(
            tr("“{text}” is not an option. Use one of: {options}.").format(
                text=text, options=", ".join(self.options)
            )
        )

    def _number(self, value: object) -> float:
        if isinstance(value, str):
            value = _READERS.get(self.unit, typed_numbers.number)(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise typed_numbers.not_a_number(value)
        if not math.isfinite(value):
            raise TerrainError(tr("{value} is not a finite number.").format(value=value))
        if not self.minimum <= value <= self.maximum:
            raise TerrainError(
                tr("{value:.12g} is out of range. Use {low:.12g} to {high:.12g}.").format(
                    value=value, low=self.minimum, high=self.maximum
                )
            )
        if self.is_whole and value != int(value):
            raise TerrainError(tr("{value} is not a whole number.").format(value=value))
        return float(value)
