"""Map a function over items, on local processes or on a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any, TypeVar

from hindcheck.extras import from_extra

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    threads: bool = False,
    progress: str | None = None,
    cost: Callable[[Item], float] = lambda item: 1.0,
) -> Generator[tuple[Item, Result], None, None]:
    """Yield `(item, function(item))` as each finishes. Close the generator to stop early.

    `workers` is the number of local processes: one a core by default, and 1 runs in this process.
    `threads` uses threads instead, for work that only waits on a subprocess. `scheduler` is the
    address of a Dask scheduler to use in place of either. `progress` labels a report on standard
    error, whose time left is weighted by `cost`. An exception in `function` is raised here,
    and `BrokenExecutor` if a local worker dies. Dask moves a dead worker's items to another first.
    """
    from joblib import Parallel, delayed

    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    items = list(items)
    if not items:
        return
    report = _Progress(progress, len(items), sum(map(cost, items)))
    with _backend(scheduler, threads) as backend:
        pool = Parallel(
            n_jobs=-1 if scheduler else workers or -1,
            backend=backend,
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,  # memory-mapped arguments would be read-only
        )
        # One tuple, because Dask scatters other large arguments, which then die with their worker.
        results = pool(delayed(_call)((function, *pair)) for pair in enumerate(items))
        try:
            for number, result in results:
                report.advance(cost(items[number]))
                yield items[number], result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the cancelled tasks
                results.close()


def _call(call: tuple[Callable[[Item], Result], int, Item]) -> list[Any]:
    function, number, item = call
    return [number, function(item)]


@contextmanager
def _backend(scheduler: str | None, threads: bool) -> Iterator[Any]:
    """A joblib backend. It is not made the default, which would capture the caller's own calls."""
    from joblib import parallel_config

    if not scheduler:
        options = {} if threads else {"inner_max_num_threads": 1}
        with parallel_config("threading" if threads else "loky", **options) as config:
            backend = config["backend"]
        yield backend
        return

    with from_extra("dask"):
        from distributed import Client
        from joblib._dask import DaskDistributedBackend

    class Cluster(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Told of just one worker, joblib would do the work in this process instead.
            return max(2, int(super().effective_n_jobs(n_jobs)))

        def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
            # Dask gives up on an item that kills several workers; joblib would wait for ever.
            def check(future: Future[Any]) -> None:
                if error := future.exception():
                    callback(BrokenExecutor(str(error)))

            future = super().submit(func, callback)
            future.add_done_callback(check)
            return future

    with Client(scheduler, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        yield Cluster(client=client)


class _Progress:
    """One line that is redrawn on a terminal, and repeated now and then in a log."""

    LOG_EVERY_SECONDS = 30

    def __init__(self, label: str | None, count: int, cost: float) -> None:
        self.label, self.count, self.cost = label, count, cost
        self.done, self.spent = 0, 0.0
        self.started = self.shown = monotonic()

    def advance(self, cost: float) -> None:
        self.done += 1
        self.spent += cost
        now, finished, terminal = monotonic(), self.done == self.count, sys.stderr.isatty()
        due = terminal or finished or now - self.shown >= self.LOG_EVERY_SECONDS
        if self.label is None or not due:
            return
        self.shown, elapsed = now, now - self.started
        line = f"{self.label}: {self.done}/{self.count} in {timedelta(seconds=round(elapsed))}"
        if self.spent and not finished:
            left = elapsed * max(self.cost - self.spent, 0) / self.spent
            line += f", about {timedelta(seconds=round(left))} left"
        end = "\n" if finished or not terminal else ""
        print(f"\r{line}\x1b[K" if terminal else line, end=end, file=sys.stderr, flush=True)
