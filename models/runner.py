"""Walk models forward through their origins."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from models.cache import Piece, Results, compute_missing
from models.fingerprint import fingerprint
from models.interface import Market, Model, Outputs

KEY = ["series", "origin", "horizon"]


@dataclass(frozen=True, eq=False)
class Job:
    """One model on one market. A model that is fitted once sees it up to `train_end`."""

    name: str
    model: Model
    market: Market
    origins: pd.DatetimeIndex
    train_end: pd.Timestamp
    horizons: tuple[int, ...] = (1,)
    cost: float = 1.0  # relative to the other jobs, for the time left

    def __post_init__(self) -> None:
        days = self.market.index
        if not (days.is_monotonic_increasing and days.is_unique):
            raise ValueError(f"{self.name}: the market's dates must rise, each appearing once")
        if self.origins.empty or not days[days.isin(self.origins)].equals(self.origins):
            raise ValueError(f"{self.name}: the origins must be days of the market, in order")
        if self.train_end > self.origins[0]:
            raise ValueError(f"{self.name}: training ends after the first origin")


@dataclass(frozen=True, eq=False)
class Task:
    """One fit and the origins that it serves. Tasks do not depend on the number of workers."""

    job: Job
    origins: pd.DatetimeIndex
    fit_end: pd.Timestamp
    series: str | None

    @property
    def market(self) -> Market:
        market = self.job.market.loc[: self.origins[-1]]
        if self.series is None:
            return market
        fields, names = (market.columns.get_level_values(level) for level in (0, 1))
        market = market.loc[:, (names == self.series) | (fields == "macro")]
        return market.loc[market["close"].first_valid_index() :]


def split(job: Job) -> list[Task]:
    every = job.model.refit_every
    size = every or len(job.origins)
    blocks = [job.origins[start : start + size] for start in range(0, len(job.origins), size)]
    groups = list(job.market["close"].columns) if job.model.per_series else [None]
    return [
        Task(job, block, block[0] if every else job.train_end, series)
        for block in blocks
        for series in groups
    ]


def forecast(job: Job) -> pd.DataFrame:
    """A job's forecasts, computed here and now: series, origin, horizon and each output."""
    return _in_order(pd.concat([walk_forward(task) for task in split(job)]))


def walk_forward(task: Task) -> pd.DataFrame:
    market, horizons = task.market, task.job.horizons
    series = market["close"].columns
    # Copies, because a slice's memory still holds the future, and a model might write to it.
    predict = task.job.model.fit(market.loc[: task.fit_end].copy(), horizons)
    outputs: list[Outputs] = [predict(market.loc[:origin].copy()) for origin in task.origins]
    shape = len(series), len(horizons)
    columns = {
        name: np.ravel([np.broadcast_to(_grid(output[name], shape), shape) for output in outputs])
        for name in ["forecast", *outputs[0]]
    }
    rows = pd.MultiIndex.from_product([task.origins, series, horizons])
    return pd.DataFrame(columns, rows.set_names(["origin", "series", "horizon"])).reset_index()


def _grid(output: object, shape: tuple[int, int]) -> np.ndarray:
    values = np.asarray(output, dtype=float)
    if values.ndim and values.shape != shape:
        raise ValueError(f"an output has shape {values.shape}, not {shape} (series, horizons)")
    if not np.isfinite(values).all():
        raise ValueError("an output is not finite")
    return values


def run(jobs: Sequence[Job], cache: Path, **pool: Any) -> Results:
    """The jobs' forecasts, from `cache` where it has them. `pool` goes to `compute_missing`."""
    if len({job.name for job in jobs}) < len(jobs):
        raise ValueError("each job needs a name of its own")
    results = compute_missing([piece for job in jobs for piece in _pieces(job)], cache, **pool)
    results.forecasts = {name: _in_order(table) for name, table in results.forecasts.items()}
    return results


def _pieces(job: Job) -> Iterator[Piece]:
    """Each task, keyed by the model and by exactly the data that the task is handed."""
    model, tasks = f"{type(job.model).__name__}-{fingerprint(job.model)}", split(job)
    for task in tasks:
        market = task.market
        dates = [f"{day:%F %T}" for day in (task.fit_end, *task.origins)]
        digest = hashlib.sha256(repr((dates, job.horizons, list(market.columns))).encode())
        digest.update(market.index.to_numpy("datetime64[ns]").tobytes())
        digest.update(np.nan_to_num(market.to_numpy(float), nan=np.inf).tobytes())
        key = f"{model}-{digest.hexdigest()[:24]}"
        yield Piece(job.name, key, partial(walk_forward, task), job.cost / len(tasks))


def _in_order(forecasts: pd.DataFrame) -> pd.DataFrame:
    return forecasts.set_index(KEY).sort_index().reset_index()
