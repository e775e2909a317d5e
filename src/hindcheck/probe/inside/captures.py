"""Capture what may be forecasts and actuals: what is scored, predicted, plotted or left over."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from typing import Any, Callable, Collection, Iterator, Mapping, Sequence, Tuple

import numpy as np

from .flow import Flow, Span
from .parts import part_summed
from .picks import variant
from .places import is_users, user_frames, user_stack
from .records import Capture, CaptureKind, CapturePoint, Captures, Dropped, Lead, Scoring, Site
from .row_dates import dates_in_tables
from .sheets import Sheet, has_dates, is_pandas, joined_sheets, rows_of, to_sheet

# These bound the memory and time of a run. What they leave out is counted in `Recorder.dropped`.
_MOST_CALLS = 5000  # of one place
_MOST_CELLS_A_PLACE = 50_000_000
MOST_REPEATS = 200  # of one place with the same actuals, as in a search or a training loop
# A larger dict or table is not looked into for values that nothing scores.
_MOST_ENTRIES, _MOST_CELLS = 100, 5_000_000
_MOST_LOOKED_UP = 400  # series whose dates are sought; more would slow a loop over a panel
_ROWS_OF_A_STEP = 4  # calls on this many rows or fewer are steps of one loop, and are joined

_Key = Tuple[CapturePoint, int]


class Recorder:
    """Collects one run's captures. `expressions` and `wanted` are those of the job."""

    def __init__(
        self, expressions: Collection[str], wanted: Collection[CapturePoint] | None
    ) -> None:
        self.expressions, self.wanted = expressions, wanted
        self.failures: dict[str, str] = {}
        self.splits: list[Any] = []
        self.shifts: list[tuple[Span, int]] = []
        """Each call that moved later rows back, and by how many."""
        self.dropped: Counter[tuple[CapturePoint, Dropped]] = Counter()
        self.passed: set[CapturePoint] = set()
        """The places that were reached, wanted or not. `reuse` skips none that is wanted."""
        self._captures: Captures = {}
        self._loop_steps: dict[CapturePoint, list[Capture]] = {}
        self._calls: Counter[CapturePoint] = Counter()
        self._cells: Counter[CapturePoint] = Counter()
        self._repeats: Counter[tuple[CapturePoint, int]] = Counter()
        self._shifts_at: dict[CapturePoint, tuple[int, dict[Span, int]]] = {}
        self._dates: dict[int, Any] = {}
        self._last_kept: _Key | None = None
        self._formulas: dict[Span, _Key | None] = {}
        self._parts: dict[_Key, dict[bytes, Capture]] = {}
        self._losses: list[tuple[CapturePoint, Sequence[Any]]] = []

    def wants(self, kind: CaptureKind, texts: Sequence[str]) -> bool:
        """Whether this run captures such a value at the line that is running."""
        return self._is_wanted(_here(kind, texts))

    def scored(
        self,
        texts: Sequence[str],
        one: Any,
        other: Any,
        how: Scoring,
        lead: Lead | None = None,
        model: str = "",
    ) -> None:
        """Note two values that are compared, if they are as long as each other."""
        point = _here("metric", texts)
        if not point.scope or not self._is_wanted(point):
            return
        if any(getattr(each, "requires_grad", False) is True for each in (one, other)):
            self._losses.append((point, [each.detach() for each in (one, other)]))
        else:
            capture = Capture(texts, [], how, lead, model=model, variant=variant())
            self._pair(point, (one, other), capture)

    def formula(
        self, place: Span, texts: Sequence[str], one: Any, other: Any, how: Scoring
    ) -> None:
        """As `scored`, for two values of which `summed` may show that only a part counts."""
        before = self._last_kept
        self.scored(texts, one, other, how)
        self._formulas[place] = None if self._last_kept is before else self._last_kept

    def summed(self, place: Span, errors: Any) -> None:
        """Note which rows are summed up of the formula that was last worked out at a place."""
        if (key := self._formulas.get(place)) and has_rows(errors):
            part = part_summed(self._captures[key], errors)
            first = _first(part.sheets[0])
            self._parts.setdefault(key, {})[first.tobytes()] = part

    def trained(self) -> None:
        """The losses that were last taken went into a model's gradients, and so are no scores."""
        self._losses.clear()

    def predicted(self, text: str, value: Any, lead: Lead | None, model: str) -> None:
        """Note what a library's model returned."""
        sheet = to_sheet([value] if _is_number(value) else value)
        if sheet and sheet["columns"]:
            self._add(_here("predicted", [text]), Capture([text], [sheet], lead=lead, model=model))

    def scope(
        self,
        name: str,
        local: Mapping[str, Any],
        outer: dict[str, Any],
        flow_so_far: Callable[[], Flow],
    ) -> None:
        """Note the variables of a function that is returning, or of the finished program."""
        for expression in self.expressions:
            try:
                code = compile(expression, "<option>", "eval")
                if local is outer or set(code.co_names) & set(local):
                    self._value("expression", name, expression, eval(code, {**outer, **local}))
            except Exception as error:
                self.failures[expression] = f"{type(error).__name__}: {error}"
        for symbol, text, value in _variables(local):
            if not (has_rows(value) and self._is_wanted(CapturePoint("variable", name, (text,)))):
                continue
            if np.prod(getattr(value, "shape", 1)) > _MOST_CELLS:
                continue
            flow = flow_so_far()
            columns = list(map(str, value.columns)) if is_pandas(value, "DataFrame") else []
            used = [each for each in columns if not flow.is_final(f".{each}")]
            final = [each for each in columns if f".{each}" in flow.given and each not in used]
            is_final = flow.is_final(symbol)
            # Any other series may be the actuals, or the numbers behind some classes.
            is_series = not columns and len(getattr(value, "shape", ())) < 3
            if is_final or final or (local is outer and is_series):
                self._value(
                    "variable", name, text, value, final=None if is_final else final, used=used
                )

    def plotted(self, texts: Sequence[str], arguments: Sequence[Any]) -> None:
        """Note the last curve among the arguments of a call of `plot`, with any dates before it."""
        curves = [(text, value) for text, value in zip(texts, arguments) if has_rows(value)]
        point = _here("plot", [text for text, _ in curves[-1:]])
        if not curves or not self._is_wanted(point):
            return
        along, sheet = (to_sheet(value) for _, value in (curves[0], curves[-1]))
        if sheet and sheet["columns"]:
            for dates in along["columns"].values() if along else ():
                if dates.dtype.kind == "M" and len(dates) == rows_of(sheet):
                    sheet["index"] = {"date": dates}
            self._keep(point, Capture(point.texts, [sheet]))

    def returned(self, function: str, value: Any) -> None:
        """Note what the probed function returned, or each entry if that is a dict."""
        entries = value if isinstance(value, dict) else {None: value}
        for key, entry in entries.items():
            text = f"{function}()[{key!r}]" if key else f"{function}()"
            self._value("returned", function, text, entry)

    def scores_at(self, site: Site) -> int:
        """How many different scores a line has taken."""
        metrics = (point for point in self.passed if point.kind == "metric")
        return len({point.texts for point in metrics if point.scope[:1] == (site,)})

    def finish(self) -> Captures:
        """All that was captured, with the steps of each loop joined."""
        for key, parts in list(self._parts.items()):
            self._captures[key], *others = parts.values()
            for part in others:
                self._keep(key[0], part)
        for point, sides in self._losses:
            self._pair(point, sides, Capture(point.texts, []))
        for point, steps in self._loop_steps.items():
            self._keep(point, _joined(steps))
        return self._captures

    def _pair(self, point: CapturePoint, sides: Sequence[Any], capture: Capture) -> None:
        if all(map(_is_number, sides)):
            sides = [[each] for each in sides]
        if not all(map(has_rows, sides)):
            return
        if self._is_full(point):
            self.dropped[point, "too many"] += 1
            return
        one, other = map(to_sheet, sides)
        if one and other and one["columns"] and other["columns"] and rows_of(one) == rows_of(other):
            capture = replace(capture, sheets=[one, other], shifts=self._shifts(point))
            if _lacks_dates(capture):
                found = map(self._dates_of, sides, capture.sheets)
                capture = replace(capture, dates=next((d for d in found if d is not None), None))
            self._add(point, capture)

    def _dates_of(self, series: Any, sheet: Sheet) -> Any:
        """A search scores the same actuals again and again, and they are looked up once."""
        key = hash(b"".join(each.tobytes() for each in (_first(sheet), *sheet["index"].values())))
        if key not in self._dates and len(self._dates) < _MOST_LOOKED_UP:
            scopes = (frame.f_locals for frame in user_frames())
            variables = (value for scope in scopes for *_, value in _variables(scope))
            self._dates[key] = dates_in_tables(series, variables)
        return self._dates.get(key)

    def _shifts(self, point: CapturePoint) -> dict[Span, int]:
        """The least of each shift since this place was last passed, as in a loop over horizons."""
        seen, known = self._shifts_at.get(point, (0, {}))
        latest = sorted(self.shifts[seen:], key=lambda shift: -shift[1])
        self._shifts_at[point] = len(self.shifts), {**known, **dict(latest)}
        return self._shifts_at[point][1]

    def _value(self, kind: CaptureKind, scope: object, text: str, value: Any, **uses: Any) -> None:
        point = CapturePoint(kind, scope, (text,))
        if self._is_wanted(point) and has_rows(value) and not self._is_full(point):
            sheet = to_sheet(value)
            if sheet and sheet["columns"]:
                self._keep(point, Capture([text], [sheet], **uses))

    def _is_wanted(self, point: CapturePoint) -> bool:
        self.passed.add(point)
        return self.wanted is None or point in self.wanted

    def _is_full(self, point: CapturePoint) -> bool:
        return self._calls[point] >= _MOST_CALLS or self._cells[point] > _MOST_CELLS_A_PLACE

    def _add(self, point: CapturePoint, capture: Capture) -> None:
        if rows_of(capture.sheets[0]) <= _ROWS_OF_A_STEP:
            self._loop_steps.setdefault(point, []).append(capture)
        elif not self._is_full(point):
            self._keep(point, capture)

    def _keep(self, point: CapturePoint, capture: Capture) -> None:
        if point.kind == "metric":
            sides = [(point, hash(_first(sheet).tobytes())) for sheet in capture.sheets]
            self._repeats.update(sides)
            if max(self._repeats[side] for side in sides) > MOST_REPEATS:
                # The last is kept in place of the one before, since it is the one that counts.
                self.dropped[point, "repeats"] += 1
                self._calls[point] -= 1
        self._last_kept = point, self._calls[point]
        self._captures[self._last_kept] = capture
        self._parts.pop(self._last_kept, None)
        self._calls[point] += 1
        self._cells[point] += sum(rows_of(s) * len(s["columns"]) for s in capture.sheets)


def _here(kind: CaptureKind, texts: Sequence[str]) -> CapturePoint:
    return CapturePoint(kind, tuple(user_stack()), tuple(texts))


def _variables(scope: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Each with its symbol and its text. A dict stands for its entries, and so does an object."""
    for name, value in list(scope.items()):
        if name.startswith("__"):
            continue
        if isinstance(value, dict) and len(value) <= _MOST_ENTRIES:
            yield from [(name, f"{name}[{key!r}]", entry) for key, entry in value.items()]
        elif _is_of_a_users_class(value):
            fields = getattr(value, "__dict__", {}).items()
            yield from [(f".{key}", f"{name}.{key}", entry) for key, entry in fields]
        else:
            yield name, name, value


def _is_of_a_users_class(value: Any) -> bool:
    module = type(value).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or is_users(file or "<none>")


def has_rows(value: Any) -> bool:
    try:
        is_array = isinstance(value, (list, tuple)) or any(
            hasattr(type(value), each) for each in ("__array__", "time_index", "to_pandas")
        )
        return is_array and len(value) > 0
    except Exception:  # a user's object may fail in any way when it is asked for its size
        return False


def _lacks_dates(capture: Capture) -> bool:
    return rows_of(capture.sheets[0]) > _ROWS_OF_A_STEP and not any(map(has_dates, capture.sheets))


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size == 1
    return isinstance(value, (int, float, np.number))


def _first(sheet: Sheet) -> Any:
    return next(iter(sheet["columns"].values()))


def _joined(steps: list[Capture]) -> Capture:
    sheets = [joined_sheets(side) for side in zip(*(step.sheets for step in steps))]
    leads, lead = [step.lead for step in steps if step.lead], None
    if len(leads) == len(steps):
        ahead, origins = zip(*leads)
        is_dated = all(each is not None for each in origins)
        lead = Lead(np.concatenate(ahead), np.concatenate(origins) if is_dated else None)
    return replace(steps[0], sheets=sheets, lead=lead)
