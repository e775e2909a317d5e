"""The columns that go with one pairing: its bounds, its classes, and what it may have known."""

from collections.abc import Collection
from dataclasses import dataclass

from hindcheck.readers import bounds, classes
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles.candidates import Pairing
from hindcheck.readers.roles.names import is_quantity, role, subject
from hindcheck.tables import words as w
from hindcheck.tables.words import listed

_UP = w.Vocabulary(r"(prob\w*|p)_(of_)?up up_prob\w*")


@dataclass(frozen=True)
class ColumnRoles:
    actual: str | None
    forecasts: list[str]
    quantiles: dict[str, dict[float, str]]
    earlier: list[str]
    """Columns that may hold the value at the origin."""
    probability_up: str | None

    @property
    def bands(self) -> list[str]:
        return [name for levels in self.quantiles.values() for name in levels.values()]


def assign(
    table: ForecastTable, pairing: Pairing, taken: Collection[str], actuals: ForecastTable | None
) -> tuple[ForecastTable, ColumnRoles]:
    """The table as it is read for this pairing, which for classes has them numbered."""
    actual, forecasts = pairing.actual, pairing.forecasts
    if actual and pairing.form != "amount":
        if pairing.form == "rise":
            table, actual = classes.with_rise(table, actual, forecasts)
        table, forecasts = classes.with_classes(table, actual, forecasts, actuals)
        return table, ColumnRoles(
            actual if actual in table.frame else None, forecasts, {}, [], None
        )
    if actual and not table.options.actual:
        table.assumptions += _guesses(actual, forecasts, are_stated=bool(table.options.forecast))
    free = [name for name in table.having("number") if name not in taken]
    models = [name for name in forecasts if role(name) != "baseline"] or forecasts
    ups = [name for name in free if _UP(name)]
    ends = [*free, *bounds.medians(forecasts)]
    return table, ColumnRoles(
        actual,
        forecasts,
        bounds.quantiles_of(table, models, ends),
        [n for n in free if role(n) == "last" or is_quantity(n)],
        ups[0] if len(ups) == len(models) == 1 else None,
    )


def _guesses(actual: str, forecasts: list[str], *, are_stated: bool) -> list[str]:
    """What no name said of the columns, for the headline."""
    if w.ACTUAL(actual) or w.squashed(actual) == "y":
        return []
    if not (are_stated or any(w.FORECAST(name) or w.MODEL(name) for name in forecasts)):
        roles = f"the forecasts are {listed(forecasts, 3)}, and the actuals {actual}"
        return [f"{roles} (--forecast, --actual)"]
    if role(actual) == "actual" or w.QUANTITY(actual) or subject(actual) in map(subject, forecasts):
        return []
    return [f"the actuals are {actual} (--actual)"]
