"""Numbers, dates, lists and paths as they appear in messages."""

import difflib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MOST_CHOICES = 20
"""More names than this are a wall of text, and no help."""
SPELLED_OUT = (1e4, 1e15)
"""Between these sizes a number reads best in full. Beyond 1e15 its last digits are noise."""
SMALLEST_P = 0.001
"""A smaller p-value rests on the far tail of an approximation, so only the bound is shown."""


def count(number: int | np.integer[Any], noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('s') else 's'}"


def number(value: float) -> str:
    """Four significant digits, without an exponent for the sizes that people meet."""
    least, most = SPELLED_OUT
    return f"{value:,.0f}" if least <= abs(value) < most else f"{value:.4g}"


def p_value(p: float) -> str:
    return f"p < {SMALLEST_P}" if p < SMALLEST_P else f"p = {p:.3f}"


def when(time: Any) -> str:
    if not isinstance(time, np.datetime64):
        return f"row {time}"
    return str(pd.Timestamp(time)).removesuffix(" 00:00:00")


def listing(items: Sequence[object], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c, d and 7 more"."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or else lists the choices."""
    by_case = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_case, n=1):
        return f'Did you mean "{by_case[nearest[0]]}"?'
    return f"The choices are {listing(list(by_case.values()), MOST_CHOICES)}."


def among(examined: int, tracks: int, which: str) -> str:
    """A sentence to append where a rule looked closely at only some lines of forecasts."""
    if examined >= tracks:
        return ""
    return f" Of {tracks:,} lines of forecasts, this rests on the {examined:,} {which}."


def of_series(name: str) -> str:
    """To follow a noun. The only series of a file has no name."""
    return f" of {name}" if name else ""


def shown(path: str | Path) -> str:
    """A path as the user would type it from here."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("../..") else relative
