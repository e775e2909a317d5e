"""Walk models forward through their origins: in parallel, cached, and one failure at a time."""

import hashlib
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd

from hindcheck.extras import from_extra
from hindcheck.parallel import parallel_map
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


@dataclass
class Results:
    """By job name. `seconds` is the CPU time of computing, whenever that was."""

    forecasts: dict[str, pd.DataFrame] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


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
    return _join([walk_forward(task) for task in split(job)])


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


def default_cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("hindcheck") / "runs"


def run(
    jobs: Sequence[Job],
    cache: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Compute whatever `cache` lacks. Each task is saved as it ends, so a killed run resumes."""
    if len({job.name for job in jobs}) < len(jobs):
        raise ValueError("each job needs a name of its own")
    cache.mkdir(parents=True, exist_ok=True)
    files = {job: dict(_cache_files(job, cache)) for job in jobs}
    results = Results()

    def compute(some: Sequence[Job]) -> None:
        missing = [task for job in some for task, file in files[job].items() if not file.exists()]
        for task, outcome in parallel_map(
            _attempt,
            missing,
            workers=workers,
            scheduler=scheduler,
            progress="Running models" if progress else None,
            cost=lambda task: task.job.cost / len(files[task.job]),
        ):
            if isinstance(outcome, pd.DataFrame):
                _save(outcome, files[task.job][task])
            elif task.job.name not in results.failures:
                results.failures[task.job.name] = outcome
                if progress:
                    print(f"{task.job.name} failed: {outcome.splitlines()[-1]}", file=sys.stderr)

    try:
        compute(jobs)
    except BrokenExecutor:  # a worker died and took the pool with it: find the job at fault
        for job in jobs:
            try:
                compute([job])
            except BrokenExecutor as error:
                results.failures[job.name] = f"Its worker process died. {error}"

    for job in jobs:
        if all(file.exists() for file in files[job].values()):
            parts = [pd.read_parquet(file) for file in files[job].values()]
            results.forecasts[job.name] = _join(parts)
            results.seconds[job.name] = sum(part.attrs["seconds"] for part in parts)
            results.failures.pop(job.name, None)
    return results


def _cache_files(job: Job, cache: Path) -> Iterator[tuple[Task, Path]]:
    """Each task's file, named by the model and by exactly the data that the task is handed."""
    model = fingerprint(job.model)
    for task in split(job):
        market = task.market
        dates = [f"{day:%F %T}" for day in (task.fit_end, *task.origins)]
        digest = hashlib.sha256(repr((dates, job.horizons, list(market.columns))).encode())
        digest.update(market.index.to_numpy("datetime64[ns]").tobytes())
        digest.update(np.nan_to_num(market.to_numpy(float), nan=np.inf).tobytes())
        yield task, cache / f"{type(job.model).__name__}-{model}-{digest.hexdigest()[:24]}.parquet"


# Seeds are global to a process, so the threads of a Dask worker must take turns.
_ONE_AT_A_TIME = threading.Lock()


def _attempt(task: Task) -> pd.DataFrame | str:
    """The task's forecasts, or the traceback of its failure."""
    import scipy.linalg  # noqa: F401 (a thread limit reaches only the libraries already loaded)
    from threadpoolctl import threadpool_limits

    # One thread, as in a worker process: the number of threads changes the rounding.
    with _ONE_AT_A_TIME, threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's, once for every forecast
        started = cpu_seconds()
        try:
            with from_extra("models"):
                forecasts = walk_forward(task)
        except Exception:
            return traceback.format_exc()
        forecasts.attrs["seconds"] = cpu_seconds() - started
        return forecasts


def cpu_seconds() -> float:
    """Of this process and of its children, since Prophet fits in one."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def _save(forecasts: pd.DataFrame, file: Path) -> None:
    partial = file.with_suffix(f".{uuid4().hex}.partial")
    with partial.open("wb") as stream:
        forecasts.to_parquet(stream)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)


def _join(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).set_index(KEY).sort_index().reset_index()
