"""What a loop over the dates of rebalancing holds on each turn, and what that earns."""

from __future__ import annotations

import zlib
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from .sheets import is_pandas

FEWEST_TURNS = 10
"""Fewer follow a total by chance."""
MOST_TURNS = 3000
"""Of one loop, that are looked at. That is twelve years of days."""
MOST_ASSETS = 1000
_LONGEST_PERIOD = 400  # bars


class Basket(NamedTuple):
    assets: Any
    """Their names, or else their places."""
    weights: Any
    returns: Any
    """Over the whole period, if they were given bar by bar."""


def weighted(left: Any, right: Any) -> Basket | None:
    """Of a product. Where both are vectors, the probe works out which holds the returns."""
    left, right = (right, left) if left.ndim > right.ndim else (left, right)
    if left.ndim > 1 or not _is_small(right) or len(left) > MOST_ASSETS:
        return None
    assets = next((_names(each) for each in (right, left) if is_pandas(each)), range(len(left)))
    if is_pandas(left) and is_pandas(right) and not left.index.equals(assets):
        left = left.reindex(assets)
    if len(left) != right.shape[-1]:
        return None
    return Basket(assets, np.array(left, dtype=float), _compounded(right))


def chosen(returns: Any, latest: Sequence[str]) -> Basket | None:
    """Of a mean over some assets. Only their names can show which they are.

    Those of a list are the `latest` that a loop went through.
    """
    if is_pandas(returns) and _is_small(returns) and isinstance(_names(returns)[0], str):
        assets = _names(returns)
    elif isinstance(returns, list) and np.shape(returns) == (len(latest),) != (0,):
        assets = latest
    else:
        return None
    return Basket(assets, np.full(len(assets), 1 / len(assets)), _compounded(returns))


def sheets(baskets: Mapping[int, Basket], last: int) -> Sequence[Any]:
    """A row for each turn and asset, after one that holds the last turn."""
    rows = [
        (turn, zlib.crc32(str(asset).encode()), weight, gain)
        for turn, basket in baskets.items()
        for asset, weight, gain in zip(*basket)
    ]
    return list(np.array([(last, 0, 0, 0), *rows], dtype=float).T)


def _names(value: Any) -> Any:
    return value.axes[-1]


def _is_small(value: Any) -> bool:
    rows = len(value) if value.ndim > 1 else 1
    return bool(0 < value.shape[-1] <= MOST_ASSETS and 0 < rows <= _LONGEST_PERIOD)


def _compounded(returns: Any) -> Any:
    values = np.array(returns, dtype=float)
    with np.errstate(all="ignore"):
        return np.nanprod(1 + values, axis=0) - 1 if values.ndim > 1 else values
