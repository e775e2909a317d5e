"""The two reshapes that layouts share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hindcheck.readers.formats.limits import check_shape
from hindcheck.readers.keys import placed, rows_by_label, shared_rows
from hindcheck.readers.table import Column, Table, with_columns


def stack(table: Table, key: str, groups: Mapping[Any, Mapping[str, str]]) -> pd.DataFrame:
    """Put groups of columns below each other. Each group maps new names to its own columns."""
    grouped = {old for group in groups.values() for old in group.values()}
    renamed = dict.fromkeys(new for group in groups.values() for new in group)
    replaced = {key, *grouped, *renamed}
    common = table.frame[[name for name in table.columns if name not in replaced]]
    rows, absent = len(common), np.full(len(common), np.nan)
    stacked = {
        new: np.concatenate(
            [table.numbers(g[new]) if new in g else absent for g in groups.values()]
        )
        for new in renamed
    }
    repeated = common.iloc[np.tile(np.arange(rows), len(groups))]
    return with_columns(repeated, {**stacked, key: np.repeat(list(groups), rows)})


def spread(table: Table, keys: Sequence[str], names: Column, values: str) -> pd.DataFrame:
    """One column for each of the labels in `names`, in alphabetical order."""
    place, first = shared_rows([table.frame[key] for key in keys], names)
    check_shape(len(first), len(names.cat.categories))
    numbers = table.numbers(values)
    wide = {
        name: placed(numbers[own], place[own], len(first))
        for name, own in sorted(rows_by_label(names).items())
    }
    return with_columns(table.frame.iloc[first][list(keys)], wide)
