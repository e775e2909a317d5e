"""The columns of one table that could be actuals or forecasts, and what is known of each alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from hindcheck._util.arrays import Floats
from hindcheck.readers import bounds, chances, classes
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles import names
from hindcheck.readers.roles.evidence import Evidence
from hindcheck.readers.roles.names import Role, role
from hindcheck.readers.roles.priors import CLAIMS, STRONG, actual_by_name
from hindcheck.tables import words as w

MOST_COMPARED, MOST_ACTUALS = 40, 12
"""A wide table's columns are each compared with only so many others, and so many actuals."""
MOST_UNNAMED = 8
"""A table with more numbers than this that are not called forecasts is mainly one of data."""
MOST_ALONE = 2
"""A lone median is the forecast only beside nothing but its actuals: `SnP500` looks like one."""

Form = Literal["amount", "class", "rise"]
"""What a forecast gives: the actual's size, its class or a chance of that, or that it is over 0."""


@dataclass(frozen=True)
class Pairing:
    actual: str | None
    """None if the actuals are amounts in another file."""
    forecasts: list[str]
    form: Form = "amount"
    weight: float = 0
    rivals: Sequence[str] = ()
    """Columns that fit about as well as the actuals, until that is settled."""


class Candidates:
    """`free` are the columns with no other role yet, and `stated` the user's forecasts."""

    def __init__(
        self, table: ForecastTable, free: Sequence[str], stated: Sequence[str] = ()
    ) -> None:
        self.evidence, self.free, self.stated = Evidence(table, free), free, stated
        self.options, self.numeric = table.options, self.evidence.numeric
        self.has_bounds = sum(map(bounds.is_bound, self.numeric)) > 1
        self.numbered = names.numbered_features(self.numeric)
        self._medians = bounds.medians(self.numeric)
        self.codes = cache(self._codes)
        self.outcome, self.by_class = cache(self._outcome), cache(self._by_class)

    def is_numeric(self, name: str) -> bool:
        return self.evidence.table.contents[name] == "number"

    def claim(self, name: str, actual: str | None = None, *, of_class: bool = False) -> Role:
        """What a column is said to be, by the user or by its name."""
        if self.stated:
            return "forecast" if name in self.stated else "other"
        if name == "fit" and self.has_bounds:  # as R's `predict` calls it
            return "forecast"
        if w.FITTED(name) and not (actual and w.FITTED(actual)):
            return "other"
        if of_class:
            return "forecast" if names.is_outcome_of(actual, name) else names.class_role(name)
        if name in self._medians and (self.has_bounds or len(self.numeric) <= MOST_ALONE):
            return "model"
        is_centre = self.has_bounds and role(name) == "unknown" and w.CENTRE(name)
        return "model" if is_centre else names.role_beside(name, actual)

    @cached_property
    def models(self) -> list[str]:
        """The columns that say they are forecasts of amounts."""
        return [name for name in self.numeric if self.claim(name) in ("forecast", "model")]

    @cached_property
    def has_plain_forecast(self) -> bool:
        """Whether one of those says so outright, and not only by a model's name."""
        return any(map(w.FORECAST, self.models))

    def by_name(self, name: str) -> float:
        """Some words name the actuals only of classes, so the values are asked only about those."""
        weight, if_class = actual_by_name(name), actual_by_name(name, is_class=True)
        return if_class if if_class != weight and self.codes(name) else weight

    def is_called_actual(self, name: str) -> bool:
        """By its name, or by the user."""
        return bool(self.options.actual) or self.by_name(name) >= STRONG

    def is_surely_actual(self, name: str) -> bool:
        """A table of data may have a `target` or a `y` too, and number its rows as `obs`."""
        if self.options.actual:
            return True
        return w.ACTUAL(name) and not (self.is_numeric(name) and self.evidence[name].counts_rows)

    def as_actual(self, name: str) -> float:
        is_constant = self.is_numeric(name) and len(self.evidence[name].distinct) <= 1
        return self.by_name(name) - STRONG * is_constant

    def is_code(self, name: str) -> bool:
        """Whole numbers under a name such as `store_nbr` or `hour_of_day`."""
        return (w.SERIES(name) or w.COUNTER(name)) and self.evidence[name].is_whole

    @cached_property
    def is_wide(self) -> bool:
        return sum(self.claim(name) not in CLAIMS for name in self.numeric) > MOST_UNNAMED

    @cached_property
    def named_errors(self) -> list[str]:
        return list(filter(names.ERROR, self.numeric))[: 4 * MOST_COMPARED]

    def _codes(self, name: str) -> dict[str, float]:
        """A column's classes, or none if it has too many values for that."""
        table = self.evidence.table
        is_class = self.options.kind in (None, "class") and classes.has_few_values(table, name)
        return classes.codes_of(table, name) if is_class else {}

    def _outcome(self, name: str) -> Floats:
        """Each sampled row's class, as a number."""
        return classes.coded(self.evidence.table, name, self.codes(name))

    def _by_class(self, actual: str) -> list[str]:
        """The columns that give a probability for each of its classes, where it has over two."""
        if classes.is_event(codes := self.codes(actual)):
            return []
        usable = self.stated or [name for name in self.numeric if not w.FITTED(name)]
        groups = chances.distributions(self.evidence.table, usable, list(codes))
        return [name for group in groups for name in group]

    @cached_property
    def has_class_forecast(self) -> bool:
        return any(self.claim(name, of_class=True) == "forecast" for name in self.free)
