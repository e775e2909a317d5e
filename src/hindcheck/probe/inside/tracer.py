"""Watch what each of the user's statements writes, and on request put an earlier run's values back.

An event is a dict. Its `key` is (file, line, how often the statement ran before), and its `leaves`
map (variable, *path) to (values, times, kind). Equal arrays are one object.
"""

from __future__ import annotations

import collections
import functools
import hashlib
import pickle
import sys
from types import FrameType
from typing import Any, Mapping

from .leaves import leaves, pickled, restored
from .places import is_users, real_name
from .statements import RETURNED, Statement, statements

# A statement in a loop is recorded until it has used its share, so that runs stay comparable.
_BYTES_A_STATEMENT, _LEAST_COST, _MOST_BYTES = 40_000_000, 50_000, 1_000_000_000


class Tracer:
    def __init__(self, orders: Mapping[str, Any] | None) -> None:
        """With no orders it does nothing. `restore` maps an event's key to what to put back."""
        self.orders = orders
        self.events: list[dict[str, Any]] = []
        self._statements = functools.lru_cache(maxsize=None)(statements)
        self._runs: collections.Counter[Any] = collections.Counter()
        self._spent: collections.Counter[Any] = collections.Counter()
        self._arrays: dict[bytes, Any] = {}

    def __enter__(self) -> None:
        self._before = sys.gettrace()
        if self.orders is not None:
            sys.settrace(self._enter)

    def __exit__(self, *raised: object) -> None:
        if self.orders is not None:
            sys.settrace(self._before)

    def _enter(self, frame: FrameType, event: str, arg: Any) -> Any:
        code = frame.f_code
        is_expression = code.co_name.startswith("<") and code.co_name != "<module>"
        if is_expression or not is_users(code.co_filename):
            return None
        by_line = self._statements(code.co_filename)
        running: list[Statement] = []
        filling: list[Statement] = []

        def follow(frame: FrameType, event: str, arg: Any) -> Any:
            # A statement has finished when its frame moves on to another.
            if event == "exception":
                return follow
            done = []
            following = by_line.get(frame.f_lineno) if event == "line" else None
            if running and running[0] is not following:
                finished = running.pop()
                if following and finished.line == following.line:
                    running.append(finished)
                elif finished.loop is None:
                    done.append(finished)
                elif finished not in filling:
                    filling.append(finished)
            for waiting in list(filling):
                if event == "return" or frame.f_lineno not in (waiting.loop or ()):
                    filling.remove(waiting)
                    done.append(waiting)
            if following and not running:
                running.append(following)
            if done:
                # Python copies `f_locals` back when this returns, but each read resets it.
                scopes = [{RETURNED: arg}, frame.f_locals, frame.f_globals]
                for statement in done:
                    self._finish(frame, statement, scopes)
            return follow

        return follow

    def _finish(self, frame: FrameType, statement: Statement, scopes: list[Any]) -> None:
        assert self.orders is not None
        site = (real_name(frame.f_code.co_filename), statement.line)
        key = (*site, self._runs[site])
        self._runs[site] += 1
        if "restore" in self.orders:
            for (name, *path), rows, old in self.orders["restore"].get(key, ()):
                _restore(scopes, name, tuple(path), rows, old)
        elif self._spent[site] < _BYTES_A_STATEMENT and self._spent[None] < _MOST_BYTES:
            self._record(frame, statement, collections.ChainMap(*scopes), key)

    def _record(self, frame: FrameType, statement: Statement, scope: Any, key: Any) -> None:
        found, tables, size = {}, {}, 0
        given = dates = None  # the columns of a table share their times
        for name in sorted(statement.writes):
            try:
                for path, values, times, kind in leaves(scope[name]):
                    kept, new = self._kept(values)
                    if times is not given:
                        given, dates = times, None if times is None else self._kept(times)[0]
                    found[(name, *path)] = (kept, dates, kind)
                    size += values.nbytes
                    self._spent[None] += values.nbytes * new
                    if new and name not in tables and key[2] < 3:
                        tables[name] = pickled(scope[name])
            except Exception:  # not set, or not something that can be looked into
                continue
        self._spent[key[:2]] += max(size, _LEAST_COST)
        caller, through_library = frame.f_back, False
        while caller and not (is_users(caller.f_code.co_filename) and caller.f_trace):
            name = caller.f_code.co_filename
            through_library |= "pandas" in name or "numpy" in name
            caller = caller.f_back
        event = {
            "key": key,
            "text": statement.text,
            "leaves": found,
            "tables": tables,
            "function": frame.f_code.co_name,
            "caller": caller and (real_name(caller.f_code.co_filename), caller.f_lineno),
            "applied": bool(caller) and through_library,
        }
        self.events.append(event)

    def _kept(self, values: Any) -> tuple[Any, bool]:
        """One copy of each distinct array, and whether this is its first appearance."""
        digest = hashlib.sha1(values.tobytes()).digest()
        key = digest + repr(values.shape).encode()
        new = key not in self._arrays
        if new:
            self._arrays[key] = values.copy()
        return self._arrays[key], new


def _restore(scopes: list[Any], name: str, path: Any, rows: Any, old: Any) -> None:
    try:
        scope = next(scope for scope in scopes if name in scope)
        is_table = isinstance(old, bytes)
        scope[name] = pickle.loads(old) if is_table else restored(scope[name], path, rows, old)
    except Exception:  # it then stays altered, and the statement is not blamed
        return
