"""What a program itself says of its forecasts: that a model made them, and how far ahead."""

import ast
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindcheck._util.arrays import Floats, Ints
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.inside.flow import Flow, Span, span_of
from hindcheck.probe.inside.records import Captures, Lead

_FEWEST_ROWS = 5  # fewer may have one shape by chance
_FEWEST_TURNS = 4  # all series that only rise are in one order
_MOST_ROUNDED = 100  # calls of one length that classes are compared with
_SHAPE_DIGITS, _SHAPE_ROWS = 2, 16  # Single precision seldom moves so few digits of so few rows.


class Stated(NamedTuple):
    lead: Lead | None = None
    """What a forecasting library was asked for."""
    label_shift: int | None = None
    """By how many rows the program moved its actuals back, to make labels of them."""
    other_shifts: Collection[int] = ()
    """By how many it moved anything back. Its code may not show that they reach the actuals."""


class Made(NamedTuple):
    """A model's output. The `lead` is there if its library tells it."""

    lead: Lead | None
    model: str = ""
    """Its class, if that is known."""


class Predictions:
    """All that libraries' models returned in a run, to be recognised on any scale."""

    def __init__(self, captures: Captures) -> None:
        self._made = [
            (column.astype(float), Made(capture.lead, capture.model))
            for (point, _), capture in captures.items()
            if point.kind == "predicted" or capture.scoring == "backtest"
            for column in capture.sheets[-1]["columns"].values()
            if column.dtype.kind in "biuf"
        ]

    def find(self, values: Floats) -> Made | None:
        """As one whole call, as the classes that one was rounded to, or else row by row."""
        for key in _keys(values):
            if key in self._by_key:
                return self._by_key[key]
        known, (made, ahead, calls) = np.isfinite(values), self._by_value
        if known.sum() < _FEWEST_ROWS or not len(made):
            return None
        if is_discrete(values):
            alike = self._by_length.get(len(values), ())[-_MOST_ROUNDED:]
            return next((call for each, call in alike if rounds_to(each, values)), None)
        places = np.searchsorted(made, values.astype(np.float32)).clip(max=len(made) - 1)
        if not np.array_equal(made[places][known], values[known].astype(np.float32)):
            return None
        steps = np.where(known, ahead[places], 1)
        models = {self._made[call][1].model for call in np.unique(calls[places][known])}
        return Made(Lead(steps) if steps.min() > 0 else None, min(models) * (len(models) == 1))

    @cached_property
    def _by_key(self) -> dict[Hashable, Made]:
        """Of two calls with one result, the one that claims less counts."""

        def reach(made: Made) -> int:
            return made.lead.ahead.sum() if made.lead else 0

        by_reach = sorted(self._made, key=lambda each: -reach(each[1]))
        return {key: made for values, made in by_reach for key in _keys(values)}

    @cached_property
    def _by_length(self) -> dict[int, list[tuple[Floats, Made]]]:
        found = defaultdict(list)
        for each in self._made:
            found[len(each[0])].append(each)
        return found

    @cached_property
    def _by_value(self) -> tuple[NDArray[np.float32], Ints, Ints]:
        """In order, with the steps ahead (or 0) and the call of each. The nearest comes first."""
        values = np.concatenate([[], *(each for each, _ in self._made)]).astype(np.float32)
        leads = (lead.ahead if lead else np.zeros(len(each)) for each, (lead, _) in self._made)
        ahead = np.concatenate([[], *leads]).astype(int)
        calls = np.repeat(np.arange(len(self._made)), [len(each) for each, _ in self._made])
        order = np.lexsort((ahead, values))
        return values[order], ahead[order], calls[order]


def rounds_to(numbers: Floats, classes: Floats) -> bool:
    """Whether the classes rise with the numbers, as they do with a probability."""
    if len(classes) != len(numbers) or is_discrete(numbers) or not np.ptp(classes):
        return False
    return bool((np.diff(classes[np.argsort(numbers)]) >= 0).all())


def _keys(values: Floats) -> Iterator[Hashable]:
    """Its values; its shape on any scale, in logarithms too; and its order."""
    yield values.astype(np.float32).tobytes()
    if len(values) < _FEWEST_ROWS or not np.isfinite(values).all() or not values.std():
        return
    if is_discrete(values):
        return
    for form in (values, np.log(values)) if values.min() > 0 else (values,):
        shape = (form - form.mean()) / form.std()
        yield len(values), (shape[:_SHAPE_ROWS].round(_SHAPE_DIGITS) + 0).tobytes()
    if np.count_nonzero(np.diff(np.sign(np.diff(values)))) >= 2 * _FEWEST_TURNS:
        yield "order", np.argsort(values, kind="stable").tobytes()


class LabelShifts:
    """The calls of `shift` that moved later rows back, and the expressions that they reach."""

    def __init__(self, sources: Sequence[str], shifts: Sequence[tuple[Span, int]]) -> None:
        self._sources = sources
        self.least = dict(sorted(shifts, key=lambda shift: -shift[1]))
        self._reaching: dict[str, set[Span]] = {}

    def of(self, expression: str, latest: Mapping[Span, int]) -> int | None:
        """The least of those that it is computed from. `latest` is as when it was scored."""
        if self.least and expression not in self._reaching:
            self._reaching[expression] = set()
            with suppress(SyntaxError):
                nodes = self._flow.sources_of(ast.parse(expression, mode="eval"))
                calls = {span_of(node) for node in nodes if isinstance(node, ast.Call)}
                self._reaching[expression] = calls & self.least.keys()
        places = self._reaching.get(expression, ())
        return min((latest.get(place, self.least[place]) for place in places), default=None)

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._sources)
