"""The two reshapes that layouts share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hindcheck.readers.table import Column, Table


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
    return repeated.assign(**stacked, **{key: np.repeat(list(groups), rows)})


def spread(table: Table, keys: Sequence[str], names: Column, values: str) -> pd.DataFrame:
    """One column for each of `names`. Repeated rows stay repeated, for the rules to find."""
    frame = table.frame[list(keys)]
    by = [frame[key] for key in keys]
    repeat = names.groupby([*by, names], dropna=False, observed=True).cumcount()
    row = repeat.groupby([*by, repeat], dropna=False, observed=True, sort=False).ngroup()
    cells = pd.DataFrame({"row": row, "name": names.astype(str), "value": table.numbers(values)})
    wide = cells.pivot(index="row", columns="name", values="value")
    first = ~row.duplicated()
    return frame[first].assign(**{str(n): wide[n].to_numpy()[row[first]] for n in wide})
