"""Translatable text for code that may not import Qt."""

from collections.abc import Callable, Sequence

_translate: Callable[[str], str] = str


def translate_with(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def tr(text: str) -> str:
    return _translate(text)


def some_of(items: Sequence[object], most: int = 5) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, items[:most])) + ", …" * (len(items) > most)
