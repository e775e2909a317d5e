"""Contests, whose outcome is given as the name of a side.

A team is no class: what is forecast is which of the two sides wins.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.tables import words as w
from hindcheck.tables.table import with_columns

ORDER = 36
SIDES = 2
FIRST_ROWS, MOST_COLUMNS, FEWEST_SIDES = 200, 20, 4
DECIDED, EACH_SIDE = 0.6, 0.05
"""At least this share of contests have a winner, and each column has at least this share."""


def recognise(table: ForecastTable, actuals: ForecastTable | None) -> ForecastTable | None:
    if table.options.kind not in (None, "class"):
        return None
    if len(texts := table.having("text")[:MOST_COLUMNS]) <= SIDES:
        return None
    cells = {name: table.frame[name].iloc[:FIRST_ROWS].astype(str).to_numpy() for name in texts}
    cells = {name: each for name, each in cells.items() if len(set(each)) >= FEWEST_SIDES}
    for sides in combinations(cells, SIDES):
        first, second = (cells[name] for name in sides)
        if (first == second).any():
            continue
        wins = {n: [np.mean(each == first), np.mean(each == second)] for n, each in cells.items()}
        named = [
            n for n, shares in wins.items() if sum(shares) > DECIDED and min(shares) > EACH_SIDE
        ]
        if named:
            return _by_side(table, sides, named)
    return None


def _by_side(table: ForecastTable, sides: tuple[str, ...], names: list[str]) -> ForecastTable:
    titles = _titles(sides)
    columns = {}
    for name in names:
        labels = table.labels(name).astype(str)
        won = [(labels == table.labels(side).astype(str)).to_numpy() for side in sides]
        columns[name] = np.select(won, titles, labels.to_numpy())
    table.notes.append(f"{w.listed(names)} was read as which of {w.listed(sides)} it names.")
    return table.with_frame(with_columns(table.frame, columns))


def _titles(sides: Sequence[str]) -> list[str]:
    """What tells the two names apart: `home` and `away`, or `side 1` and `side 2`."""
    common = set(w.words(sides[0])) & set(w.words(sides[1]))
    titles = [" ".join(x for x in w.words(side) if x not in common) or side for side in sides]
    return [f"side {title}" if title.isdigit() else title for title in titles]
