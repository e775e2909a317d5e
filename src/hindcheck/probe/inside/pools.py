"""Do the work of the program's pools in order, on one thread, where it is seeded and watched."""

from __future__ import annotations

import concurrent.futures
import copy
import multiprocessing
import multiprocessing.pool
from multiprocessing.context import BaseContext
from typing import Any, Callable

from .patching import wrap
from .places import is_called_by_user, user_stack


def keep_in_process() -> list[tuple[str, int]]:
    """The list that this returns collects the lines that start a process all the same."""
    starts: list[tuple[str, int]] = []

    def start(original: Callable[[Any], None], process: Any) -> None:
        if is_called_by_user():
            starts.append(user_stack()[0])
        original(process)

    def pool(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        own = [each for each in args if not isinstance(each, BaseContext)]
        return _Pool(*own, **kwargs) if is_called_by_user() else original(*args, **kwargs)

    def threads(original: Callable[..., None], executor: Any, *args: Any, **kwargs: Any) -> None:
        original(executor, *args, **kwargs)
        if is_called_by_user():
            executor._max_workers = 1

    wrap(concurrent.futures.ThreadPoolExecutor, "__init__", threads)
    wrap(multiprocessing.process.BaseProcess, "start", start)
    wrap(multiprocessing, "Pool", pool)
    wrap(BaseContext, "Pool", pool)
    concurrent.futures.ProcessPoolExecutor = _Executor  # type: ignore[assignment,misc]
    return starts


class _Pool(multiprocessing.pool.ThreadPool):
    """Like a process, its thread is given copies."""

    def __init__(
        self, processes: Any = None, initializer: Any = None, initargs: Any = (), *_: Any, **__: Any
    ) -> None:
        if initializer:  # here, since only the main thread may set signal handlers
            initializer(*initargs)
        super().__init__(1)

    def _setup_queues(self) -> None:
        super()._setup_queues()  # type: ignore[misc]
        put: Any = vars(self)["_quick_put"]
        self._quick_put = lambda task: put(copy.deepcopy(task))


class _Executor(concurrent.futures.ThreadPoolExecutor):
    """The same, for `concurrent.futures`."""

    def __init__(
        self,
        max_workers: Any = None,
        mp_context: Any = None,
        initializer: Any = None,
        initargs: Any = (),
        **_: Any,
    ) -> None:
        if initializer:
            initializer(*initargs)
        super().__init__(1)

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        function, args, kwargs = copy.deepcopy((function, args, kwargs))
        return super().submit(function, *args, **kwargs)
